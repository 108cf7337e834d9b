"""Tell the tokens of a rendered prompt that the caller wrote from those that the template added."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from contextlab.tokens.base import Token


def runs(tokens: Sequence[Token], texts: Iterable[str]) -> list[tuple[bool, list[Token]]]:
    """Runs of tokens, each with whether it spells part of one of `texts`, which are in order."""
    prompt = b"".join(token.data for token in tokens)
    own, end = bytearray(len(prompt)), 0
    for text in texts:
        wanted = text.strip().encode()
        if (start := prompt.find(wanted, end)) >= 0:
            end = start + len(wanted)
            own[start:end] = b"\1" * len(wanted)
    marked, at = [], 0
    for token in tokens:
        marked.append((any(own[at : at + len(token.data)]), token))
        at += len(token.data)
    return [(mine, [t for _, t in run]) for mine, run in groupby(marked, key=lambda m: m[0])]
