"""The layers of the package, and the examples in its manual."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import contextlab
from contextlab.files import COURSE, read_text

LAYERS = ["tokens", "context", "models", "teaching", "views", "classroom", "cli"]
PAGES = [COURSE / "README.md", *sorted((COURSE / "docs").glob("*.md"))]


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_layer_imports_none_of_those_that_build_on_it(layer):
    later = tuple(f"contextlab.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    for path in Path(contextlab.__file__).with_name(layer).rglob("*.py"):
        imports = [n for n in ast.walk(ast.parse(read_text(path))) if isinstance(n, ast.ImportFrom)]
        assert [node.module for node in imports if node.module.startswith(later)] == [], path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", read_text(page))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read_text(PAGES[0])
    ] == []


def test_the_librarys_example_runs():
    [example] = re.findall(r"```python\n(.*?)```", read_text(COURSE / "docs/library.md"), re.DOTALL)
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=COURSE, text=True)
    assert printed.splitlines()[-1] == "940 [dropped messages 2 to 3]"
