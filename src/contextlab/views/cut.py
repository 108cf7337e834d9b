"""What the model read, and what it lost, at any window."""

from collections.abc import Sequence

import ipywidgets as widgets
from markupsafe import Markup, escape

from contextlab import names
from contextlab.errors import NotRecorded
from contextlab.provenance import Source
from contextlab.teaching.thread import RULES, Remains, Wrapping, remains
from contextlab.tokens.base import Token
from contextlab.views.base import View, folded, labelled, row
from contextlab.views.markup import GREEN, RED, badge, bar, join, note, stats, tag

_STILL_CHARACTERS = 400


class WhatTheModelRead(View):
    sheets = ("cut.css",)

    def __init__(self, text: str, wrapping: Wrapping, window: int, version: str, fact: str) -> None:
        self._wrapping, self._stand_in = wrapping, names.tokenizer("o200k_base")
        self._tokenised: tuple[str, Sequence[Token], str] | None = None
        rules = {f"{version} (this lesson's server)": version} | RULES
        self.window = widgets.IntSlider(
            window, min=256, max=16384, step=256, readout_format=",d", **labelled("num_ctx", "100%")
        )
        self.rule = widgets.Dropdown(options=list(rules), **labelled("Ollama"))
        self._versions = rules
        self.fact = widgets.Text(fact, **labelled("Look for", "14em"))
        self.text = widgets.Textarea(text, rows=6, **labelled("Message", "100%"))
        super().__init__(
            self.window,
            row(self.rule, self.fact),
            watch=[self.window, self.rule, self.fact, self.text],
            below=[folded({"Edit the message, or paste your own": self.text})],
        )

    def _prompt(self) -> tuple[Sequence[Token], str]:
        """The prompt's tokens, and whose they are."""
        text, wrapping = self.text.value, self._wrapping
        if self._tokenised is None or self._tokenised[0] != text:
            try:
                self._tokenised = text, wrapping.prompt(text), f"{wrapping.tokenizer.name}'s tokens"
            except NotRecorded:
                tokens = wrapping.around(self._stand_in.tokens(text))
                self._tokenised = text, tokens, "o200k's tokens, since no model is here to count"
        return self._tokenised[1:]

    def _remains(self) -> Remains:
        return remains(self._prompt()[0], self.window.value, self._versions[self.rule.value])

    def _verdict(self, left: Remains) -> Markup:
        fact = self.fact.value
        if fact and (fact in left.head or fact in left.tail):
            return note("good", "The model reads ", tag("code", fact), ".")
        if fact and fact in left.head + left.lost + left.tail:
            return note("bad", "The model never sees ", tag("code", fact), ", and nothing says so.")
        return (
            note("info", "The message does not hold ", tag("code", fact), ".") if fact else Markup()
        )

    def draw(self, limit: int | None = None) -> Markup:
        prompt, whose = self._prompt()
        left = self._remains()
        cut, lost = left.cut, len(prompt) - left.cut.read
        passages = [
            ("Read: the first" if lost else "Read: all", cut.head, left.head, GREEN),
            ("Lost: the next", lost, left.lost, RED),
            ("Read: the last", cut.tail, left.tail, GREEN),
        ]
        segments = [(title[:4].lower(), size, colour) for title, size, _, colour in passages]
        return join(
            [
                stats({"tokens sent": len(prompt), "read": cut.read, "lost": lost}),
                bar(segments),
                self._verdict(left),
                *(self._passage(*passage, limit) for passage in passages if passage[1]),
                badge(Source("predicted", f"the rule of Ollama {self.rule.value}, on {whose}")),
            ]
        )

    def _passage(self, title: str, size: int, text: str, colour: str, limit: int | None) -> Markup:
        if limit and len(text) > limit:
            text = f"{text[:limit]}… ({len(text) - limit:,} more characters)"
        fact = self.fact.value
        marked = tag("mark", fact).join(text.split(fact, 50)) if fact else escape(text)
        kind = "cl-passage cl-lost" if colour == RED else "cl-passage"
        return tag(
            "div", tag("b", f"{title} {size:,} tokens"), tag("pre", marked, tabindex=0), cls=kind
        )

    def still(self) -> Markup:
        return self.draw(_STILL_CHARACTERS)

    def describe(self) -> str:
        left = self._remains()
        resumes = f"{left.head[:60]!r} … {left.tail[:60]!r}"
        return f"at {self.window.value}, {left.cut} of {len(self._prompt()[0])}: {resumes}"
