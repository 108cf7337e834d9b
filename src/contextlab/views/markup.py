"""Small pieces of HTML. Everything passed in is escaped unless it is already Markup."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Literal

from markupsafe import Markup, escape

from contextlab.provenance import Source

# Okabe and Ito's colour-blind-safe palette, in the order that series take it.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8a8a8a")
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = PALETTE

Tone = Literal["good", "bad", "warn", "info"]
_PLURAL = re.compile(r"^(token|character|word|byte|call)s\b")
_SIGNS = {"good": "✓ ", "bad": "✗ ", "warn": "! ", "info": ""}


def join(children: Iterable[object]) -> Markup:
    return Markup().join(escape(child) for child in children if child is not None)


def tag(name: str, *children: object, cls: str = "", **attributes: object) -> Markup:
    """An element. In an attribute's name, an underscore stands for a hyphen."""
    named = {"class": cls, **attributes} if cls else attributes
    written = "".join(f' {key.replace("_", "-")}="{escape(value)}"' for key, value in named.items())
    return Markup(f"<{name}{written}>{join(children)}</{name}>")


def prose(text: str) -> Markup:
    """Text in which `backticks` mark code."""
    return join(tag("code", part) if i % 2 else part for i, part in enumerate(text.split("`")))


@cache
def stylesheet(*names: str) -> Markup:
    """The shared style, followed by the named .css files of this folder."""
    sheets = (Path(__file__).with_name(name) for name in ("style.css", *names))
    rules = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    return tag("style", Markup(" ".join(rules.split())))


def frame(body: Markup, *sheets: str) -> Markup:
    """A block that can stand alone in a page. MathJax leaves its dollar signs alone."""
    return stylesheet(*sheets) + tag("div", body, cls="cl tex2jax_ignore mathjax_ignore")


def faint(*children: object) -> Markup:
    return tag("p", *children, cls="cl-faint")


def note(tone: Tone, *children: object) -> Markup:
    return tag("div", _SIGNS[tone], *children, cls=f"cl-note cl-{tone}", role="status")


def badge(source: Source) -> Markup:
    return faint(tag("span", source.kind, cls=f"cl-badge cl-{source.kind}"), " ", source.detail)


def figure(value: object) -> object:
    """A whole number with thousands separators; anything else as it is."""
    return f"{value:,}" if type(value) is int else value


def stats(figures: Mapping[str, object]) -> Markup:
    """Headline figures, each followed by its label."""
    shown = (
        tag(
            "span", tag("b", figure(value)), " ", _PLURAL.sub(r"\1", label) if value == 1 else label
        )
        for label, value in figures.items()
    )
    return tag("div", *shown, cls="cl-stats")


def _is_figure(cell: object) -> bool:
    return isinstance(cell, Number) or bool(re.fullmatch(r"[\d,.]+%", str(cell)))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    """A table whose columns of numbers are set to the right."""
    rows = list(rows)
    numeric = [any(_is_figure(row[i]) for row in rows) for i in range(len(header))]

    def line(name: str, cells: Sequence[object]) -> Markup:
        aligned = zip(cells, numeric, strict=True)
        return tag("tr", *(tag(name, figure(c), cls="cl-number" if n else "") for c, n in aligned))

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("table", tag("thead", line("th", header)), body)


def scrolling(*children: object, height: str = "19em") -> Markup:
    """A box that keeps a long list short without hiding any of it. Tab reaches it."""
    return tag("div", *children, style=f"max-height:{height};overflow:auto", tabindex=0)


def tint(colour: str) -> str:
    """A palette colour, pale enough to carry black text in either theme."""
    return f"color-mix(in srgb, {colour} 60%, white)"


def bar(
    segments: Sequence[tuple[str, int, str]], limit: int = 0, limit_label: str = "", scale: int = 1
) -> Markup:
    """Segments of (label, size, colour) laid end to end, with a mark at `limit`.

    Bars that are given the same `scale`, at least the size of the longest, can be compared.
    """
    scale = max(sum(size for _, size, _ in segments), limit, scale)
    drawn = (
        tag(
            "span",
            label if size / scale > 0.009 * (len(label) + 1) else "",
            title=f"{label}: {size:,}",
            style=f"width:{size / scale:.3%};background:{tint(colour)}",
        )
        for label, size, colour in segments
    )
    mark = tag("i", limit_label, style=f"width:{limit / scale:.3%}") if limit else None
    return tag("div", *drawn, mark, cls="cl-bar")


def key(colours: Mapping[str, str]) -> Markup:
    """The legend for a bar."""
    swatches = (
        tag("span", tag("span", style=f"background:{tint(colour)}"), label, cls="cl-key")
        for label, colour in colours.items()
    )
    return tag("div", *swatches)


class Card:
    """A cell's result that needs no kernel: HTML for people, and the same facts as plain text."""

    def __init__(self, body: Markup, text: str, *sheets: str) -> None:
        self._body, self._text, self._sheets = body, text, sheets

    def __add__(self, other: "Card") -> "Card":
        sheets = dict.fromkeys([*self._sheets, *other._sheets])
        return Card(self._body + other._body, f"{self._text}\n{other._text}", *sheets)

    def _repr_html_(self) -> str:
        return str(frame(self._body, *self._sheets))

    def __repr__(self) -> str:
        return self._text
