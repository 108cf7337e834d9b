"""Strict nbval alone misses changes to plots, long tables and widgets. Here it must catch them."""

import subprocess
import sys

import nbformat
from nbclient import NotebookClient

SETUP = """
import pandas as pd
from contextlab.lesson import Lesson
from contextlab.views import plots
from contextlab.views.tokens import TokenExplorer
lesson = Lesson("01_tokens")
"""
CELLS = [
    "lesson.label(pd.DataFrame({'n': [*range(100), VALUE, *range(100)]}))",
    "plots.axes('A line', 'x', 'y').plot([1, VALUE, 3]); plots.show()",
    "plots.axes('Bars', 'x', 'y').bar(['a', 'b'], [9, VALUE]); plots.show()",
    "plots.axes('Points', 'x', 'y').scatter([1, 9], [9, VALUE]); plots.show()",
    "plots.axes('A band', 'x', 'y').fill_between([1, 2], [9, VALUE]); plots.show()",
    "plots.axes('A map', 'x', 'y').imshow([[0, 9, VALUE]]); plots.show()",
    "explorer = TokenExplorer('a'); explorer.text.value = 'n VALUE'; explorer",
]


def test_a_changed_table_plot_or_widget_fails_and_an_unchanged_one_passes(tmp_path):
    sources = [SETUP, *(cell.replace("VALUE", "5") for cell in CELLS * 2)]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    NotebookClient(notebook).execute()
    for cell, source in zip(notebook.cells[-len(CELLS) :], CELLS, strict=True):
        cell.source = source.replace("VALUE", "6")
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q", "-rf"]
    ran = subprocess.run([*command, "changed.ipynb"], cwd=tmp_path, capture_output=True, text=True)
    failed = [int(line.split()[2]) for line in ran.stdout.splitlines() if line.startswith("FAILED")]
    assert failed == list(range(1 + len(CELLS), len(sources))), ran.stdout
