"""Edit the text of a message in any format, leaving its structure as it is."""

from collections.abc import Iterator
from typing import Any

from contextlab.context.messages import Message

Place = tuple[str | int, ...]

_TEXT_KEYS = ("content", "text", "output", "arguments", "thinking")
_DEEPEST = 8


def main_text(message: Message) -> tuple[Place, str] | None:
    """The longest text in a message, and the keys that lead to it."""
    return max(_texts(message, ()), key=lambda found: len(found[1]), default=None)


def _texts(value: Any, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str) and place[-1] in _TEXT_KEYS:
        yield place, value
    elif isinstance(value, dict | list) and len(place) < _DEEPEST:
        for key, held in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(held, (*place, key))


def with_text(value: Any, place: Place, text: str) -> Any:
    """A copy with the text at `place` replaced."""
    if not place:
        return text
    copy = value.copy()
    copy[place[0]] = with_text(value[place[0]], place[1:], text)
    return copy
