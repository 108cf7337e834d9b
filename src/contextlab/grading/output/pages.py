"""Renders the templates. Whatever a learner wrote is escaped, and no page loads anything."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from contextlab.files import digest
from contextlab.lab.feedback import feedback_card
from contextlab.views import markup

_TEMPLATES = Path(__file__).with_name("templates")
_MAX_NAME_BYTES = 120
_MAX_RENDERED_CHARACTERS = 20_000
_LEARNERS_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(
    ["image", "link", "autolink", "reference"]
)
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)


def points(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2):g}"


def file_name(learner: str) -> str:
    """A name that any system can store. One that had to change gains a digest, to stay apart."""
    safe = re.sub(r"[^\w ()'@+-]", "_", learner).strip()
    safe = safe.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    if safe == learner and not _WINDOWS_DEVICES.fullmatch(safe):
        return safe
    return f"{safe}-{digest(learner, 6)}"


def page_names(learners: Iterable[str]) -> dict[str, str]:
    """Distinct even on a disk that ignores case."""
    names = set(learners)
    alike = Counter(name.casefold() for name in names)
    return {name: file_name(name if alike[name.casefold()] == 1 else f"{name}.") for name in names}


def _written(text: str) -> Markup:
    """A learner's Markdown. It can hold no HTML, fetch no picture and disguise no link."""
    if len(text) > _MAX_RENDERED_CHARACTERS:
        return markup.tag("p", text, cls="text")
    return Markup(_LEARNERS_MARKDOWN.render(text))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    markdown = MarkdownIt("js-default")  # This preset escapes raw HTML.
    environment.filters |= {
        "points": points,
        "prose": markup.prose,
        "markdown": lambda text: Markup(markdown.render(text)),
        "written": _written,
        "card": lambda feedback: Markup(feedback_card(feedback)._repr_html_()),
    }
    environment.globals |= {"markup": markup}
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)
