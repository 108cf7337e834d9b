"""The course as plain web pages, for a laptop on which nothing else will run."""

import re
from pathlib import Path

import nbformat
from markupsafe import Markup
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from contextlab.files import COURSE, read_text, write_atomically
from contextlab.views.markup import tag

_RELATIVE_LINK = re.compile(r'(href="[^":#]+)\.(?:ipynb|md)([#"])')
_PAGE = Markup("""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><link rel="stylesheet" href="{root}site.css"></head>
<body>{navigation}<main>{body}</main>{navigation}</body></html>
""")


def write_site(folder: Path) -> None:
    """A widget appears as the picture that it left when the lesson was saved."""
    exporter = HTMLExporter(
        template_name="basic", exclude_input_prompt=True, exclude_output_prompt=True
    )
    contents = [
        tag("h1", "contextlab"),
        tag("p", "A copy to read, with the results of a real run."),
    ]
    for part, heading in [("notebooks", "Lessons"), ("labs", "Labs")]:
        paths = sorted(p for p in (COURSE / part).iterdir() if p.suffix in (".ipynb", ".md"))
        notebooks = [_notebook(path) for path in paths]
        titles = [held.cells[0].source.splitlines()[0].lstrip("# ") for held in notebooks]
        links = [
            (f"{part}/{path.stem}.html", title) for path, title in zip(paths, titles, strict=True)
        ]
        for at, (address, title) in enumerate(links):
            before = [(held, f"← {name}") for held, name in links[:at][-1:]]
            after = [(held, f"{name} →") for held, name in links[at + 1 : at + 2]]
            near = [*before, ("index.html", "Contents"), *after]
            navigation = tag("nav", *(tag("a", name, href=f"../{held}") for held, name in near))
            body = _RELATIVE_LINK.sub(r"\1.html\2", exporter.from_notebook_node(notebooks[at])[0])
            page = _PAGE.format(title=title, root="../", navigation=navigation, body=Markup(body))
            write_atomically(folder / address, page)
        listed = (tag("li", tag("a", title, href=address)) for address, title in links)
        contents += [tag("h2", heading), tag("ul", *listed)]
    index = _PAGE.format(title="contextlab", root="", navigation="", body=Markup().join(contents))
    write_atomically(folder / "index.html", index)
    code_colours = HtmlFormatter().get_style_defs(".highlight")
    write_atomically(
        folder / "site.css", read_text(Path(__file__).with_name("site.css")) + code_colours
    )


def _notebook(path: Path) -> nbformat.NotebookNode:
    text = read_text(path)
    read: nbformat.NotebookNode = (
        nbformat.reads(text, as_version=4)
        if path.suffix == ".ipynb"
        else nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])
    )
    read.metadata.language_info = {"name": "python", "pygments_lexer": "python"}
    return read
