"""A rendered prompt, token by token, with the template's own tokens set apart."""

from collections.abc import Iterable, Sequence

from contextlab.context.messages import Message, readable
from contextlab.provenance import Source
from contextlab.teaching.prompt import runs
from contextlab.tokens.base import Token
from contextlab.views.markup import Card, badge, faint, stats, tag
from contextlab.views.tokens import chips


def token_by_token(tokens: Sequence[Token], messages: Iterable[Message], source: Source) -> Card:
    found = runs(tokens, map(readable, messages))
    own = sum(len(run) for mine, run in found if mine)
    figures = {"tokens of yours": own, "added by the template": len(tokens) - own}
    drawn = (tag("div", chips(run), cls="cl-own" if mine else "cl-added") for mine, run in found)
    legend = faint("Yours are bold and filled; the template's have a dotted edge. ↵ is a new line.")
    body = stats(figures) + tag("div", *drawn, cls="cl-prompt") + legend + badge(source)
    text = f"{figures}\n{[token.piece for token in tokens]}\n{source!r}"
    return Card(body, text, "tokens.css", "prompt.css")
