"""Tokens drawn as chips, and the explorer that draws any text with any tokenizer."""

import unicodedata
from collections.abc import Iterable, Sequence
from math import ceil
from typing import ClassVar

import ipywidgets as widgets
from markupsafe import Markup, escape

from contextlab import names
from contextlab.errors import BadInput, ContextlabError
from contextlab.tokens.base import Token, Tokenizer, well_formed, whole_characters
from contextlab.views.base import View, labelled, row
from contextlab.views.markup import faint, note, stats, tag

MAX_CHARACTERS = 1_000_000
_PAGE = 400
_VISIBLE = str.maketrans({" ": "·", "\n": "↵", "\t": "→", "\r": "␍"})


def visible(text: str) -> str:
    """Text in which white space can be seen, and a lone accent has a circle to sit on."""
    is_mark = bool(text) and unicodedata.category(text[0]).startswith("M")
    return ("◌" if is_mark else "") + text.translate(_VISIBLE)


def chips(tokens: Iterable[Token], ids: bool = False) -> Markup:
    """One chip a token. Tokens that share a character share a chip, which lists their bytes."""
    drawn = []
    for text, group in whole_characters(tokens):
        numbers = " ".join(str(token.id) for token in group)
        split = " | ".join(token.data.hex(" ") for token in group) if len(group) > 1 else ""
        notes = [f"{len(group)} tokens: {split}"] if split else []
        if ids:
            notes.append(numbers)
        small = f"<small>{'; '.join(notes)}</small>" if notes else ""
        style = ' class="cl-split"' if split else ""
        is_unseen = len(text) == 1 and unicodedata.category(text) == "Cf"  # such as a joiner
        shown = f"U+{ord(text):04X}" if is_unseen else visible(text)
        drawn.append(f'<span{style} title="{numbers}">{escape(shown)}{small}</span>')
        drawn.append("\n" if text.endswith("\n") else "\u200b")  # where a line may break
    return tag("div", Markup("".join(drawn)), cls="cl-tokens cl-mono")


def spells(tokens: Iterable[Token], text: str) -> bool:
    """Whether the tokens hold the text's own bytes, no more and no fewer."""
    return b"".join(token.data for token in tokens) == well_formed(text).encode()


def respelling(tokenizer: Tokenizer) -> Markup:
    return note(
        "info",
        f"{tokenizer.name}'s tokens do not hold this text byte for byte. Such a tokenizer may add "
        "or drop spaces, normalise letters, mark the rest of a word with ##, and put [UNK] or "
        "<unk> for what it cannot spell.",
    )


class TextView(View):
    """A view of a text that the learner types, under a tokenizer that they choose or name."""

    sheets: ClassVar[tuple[str, ...]] = ("tokens.css",)

    def __init__(self, text: str, tokenizers: Sequence[str], *controls: widgets.Widget) -> None:
        self.text = widgets.Textarea(text, rows=3, **labelled("Text", "100%"))
        self.choice = widgets.Dropdown(options=list(tokenizers), **labelled("Tokenizer"))
        self.other = widgets.Text(
            placeholder="model, repository or folder",
            continuous_update=False,
            **labelled("or", "16em"),
        )
        self._loaded: dict[str, Tokenizer | ContextlabError] = {}
        self._load(tokenizers[0])
        self.other.observe(self._add_choice, "value")
        settings = row(self.choice, self.other, *controls)
        super().__init__(self.text, settings, watch=[self.text, self.choice, *controls])

    def _add_choice(self, _change: object) -> None:
        if name := self.other.value.strip():
            self._loaded.pop(name, None)
            with self.changing():
                self.choice.options = list(dict.fromkeys([*self.choice.options, name]))
                self.choice.value = name

    def _load(self, name: str) -> None:
        try:
            tokenizer = names.tokenizer(name)
            tokenizer.count(self.text.value[:100])  # A model's vocabulary arrives on first use.
            self._loaded[name] = tokenizer
        except ContextlabError as error:
            self._loaded[name] = error

    def draw(self) -> Markup:
        name = self.choice.value
        if name not in self._loaded:
            if not self.working:
                self.in_background(lambda: self._load(name))
            return faint(f"Loading {name}…")
        return self.draw_with(self.tokenizer())

    def tokenizer(self) -> Tokenizer:
        if self.choice.value not in self._loaded:
            self._load(self.choice.value)
        loaded = self._loaded[self.choice.value]
        if isinstance(loaded, ContextlabError):
            raise loaded
        if len(self.text.value) > MAX_CHARACTERS:
            raise BadInput(f"This takes {MAX_CHARACTERS:,} characters. Use `contextlab inspect`.")
        return loaded

    def draw_with(self, tokenizer: Tokenizer) -> Markup:
        raise NotImplementedError


class TokenExplorer(TextView):
    def __init__(
        self, text: str, tokenizers: Sequence[str] = ("o200k_base", "cl100k_base")
    ) -> None:
        self.ids = widgets.Checkbox(indent=False, **labelled("Show ids"))
        self.page = widgets.BoundedIntText(1, min=1, **labelled("Page", "8em"))
        self._paged_text = text
        super().__init__(text, tokenizers, self.ids, self.page)

    def draw_with(self, tokenizer: Tokenizer) -> Markup:
        text = self.text.value
        if text != self._paged_text:
            self._paged_text, self.page.value = text, 1
        tokens = tokenizer.tokens(text)
        self.page.max = pages = max(ceil(len(tokens) / _PAGE), 1)
        self.page.layout.display = None if pages > 1 else "none"
        start, end = (
            _whole(tokens, _PAGE * page) for page in (self.page.value - 1, self.page.value)
        )
        figures = {
            "tokens": len(tokens),
            "characters": len(text),
            "words": len(text.split()),
            "characters a token": f"{len(text) / max(len(tokens), 1):.1f}",
        }
        shown = (
            f"Tokens {start + 1:,} to {end:,}, page {self.page.value} of {pages}. "
            if pages > 1
            else ""
        )
        is_split = any(len(group) > 1 for _, group in whole_characters(tokens[start:end]))
        legend = faint(
            shown,
            f"Split by {tokenizer.name}. · is a space and ↵ a new line.",
            " A dashed box is several tokens that share a character, with the bytes of each."
            if is_split
            else None,
        )
        caveat = "" if spells(tokens, text) else respelling(tokenizer)
        return stats(figures) + chips(tokens[start:end], self.ids.value) + legend + caveat

    def describe(self) -> str:
        pieces = self.tokenizer().pieces(self.text.value)
        return f"{len(pieces):,} tokens by {self.choice.value}: {pieces[:_PAGE]}"


def _whole(tokens: Sequence[Token], at: int) -> int:
    """The first place from `at` on that is not inside a character."""
    while at < len(tokens) and b"\x80" <= tokens[at].data[:1] < b"\xc0":
        at += 1
    return min(at, len(tokens))
