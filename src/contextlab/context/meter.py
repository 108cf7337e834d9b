"""A meter prices messages for one model: a way to count text, and the template around it."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import Self

from contextlab.context.media import MEDIA, is_inline, measure
from contextlab.context.messages import Message, Piece, apart, as_text, kind_of, pieces
from contextlab.context.settings import Settings
from contextlab.context.tools import Tool, unpacked

PARTS = ("system", "tools", "history", "tool_results", "thinking", "template")

_PLAIN_ROLES = ("user", "assistant", "system")
_TEXT_PARTS = {"system": "system", "result": "tool_results", "reasoning": "thinking"}
_DOUBTS = {
    "call": "tool calls and results are given an allowance for their framing",
    "result": "tool calls and results are given an allowance for their framing",
    "thinking": "servers differ in how much thinking they read again",
    "sealed": "what is encrypted is estimated from its length",
    "tools": "the server words tool definitions in its own way",
    "reference": "the server words tool definitions in its own way",
    "image": "each image is estimated",
    "document": "each document is estimated from its pages and its text",
    "audio": "sound is estimated from its length",
    "video": "video is estimated from its length",
}
_SEARCHING = re.compile(r"-search-(preview|api)|deep-research|\b(compound|sonar)\b|:online$")
_MEDIA_NAMES = {"image": "an image", "document": "a file", "audio": "a sound", "video": "a video"}
# A message with only these keys, and text for its content, hides nothing.
_OPEN_KEYS = frozenset(("role", "content", "name", "tool_calls", "tool_call_id", "tool_name"))
# For a model of which nothing is known. Base64 takes five or more characters for a hidden token.
_SEALED_CHARACTERS_PER_TOKEN = 3
_PAGE = 1600
_PER_SECOND = {"audio": 32, "video": 300}


@dataclass(frozen=True)
class Framing:
    """Tokens that a chat template adds. The defaults are allowances for an unknown template."""

    once: int = 16
    message: int = 8
    reply: int = 0  # more for a message of the assistant's
    name: int = 1
    call: int = 24
    result: int = 16
    image: int = 4800
    small_image: int = 4800
    tools: int = 350
    tool: int = 16


class CountCache:
    """Counts of recent texts. It holds at most twice `size` characters, and forgets the oldest."""

    _ENTRY_OVERHEAD = 100

    def __init__(self, count: Callable[[str], int], size: int = 8_000_000) -> None:
        self._count, self._size, self._held = count, size, 0
        self._new: dict[object, int] = {}
        self._old: dict[object, int] = {}

    def get(self, text: str) -> int:
        tokens = self._new.get(text)
        if tokens is None:
            # A text too long to hold is known by its length and hash.
            key = text if len(text) < self._size // 4 else (len(text), hash(text))
            tokens = self._new.get(key) or self._old.get(key) or self._count(text)
            weight = len(key) + self._ENTRY_OVERHEAD
            if self._held + weight > self._size:
                self._old, self._new, self._held = self._new, {}, 0
            self._new[key] = tokens
            self._held += weight
        return tokens


class Meter:
    """Each message is priced alone, so that a total is a sum and a trim need not count again.

    A message is `earlier` if it comes before the user's latest words. Some models do not read such
    a message's thinking again.
    """

    settings = Settings()

    def __init__(
        self, name: str, count_text: Callable[[str], int], framing: Framing, doubt: str = ""
    ) -> None:
        self.name, self.framing, self.doubt = name, framing, doubt
        self.deferred: dict[str, Tool] = {}
        self.count_text = count_text
        self.text: Callable[[str], int] = CountCache(count_text).get

    def remembering(self) -> Self:
        """A copy whose cache has no bound, for one conversation that is in memory anyway."""
        twin = copy(self)
        twin.text = cache(self.text)
        return twin

    def for_request(self, tools: Sequence[Message], settings: Settings | None = None) -> Self:
        """A meter that knows one request's settings, and the tools that its messages may load."""
        deferred = [tool for tool in unpacked(tools) if tool.deferred]
        if not deferred and settings in (None, self.settings):
            return self
        twin = copy(self)
        twin.settings = settings or self.settings
        twin.deferred = {tool.name: tool for tool in deferred}
        return twin

    def at(self, messages: Sequence[Message], place: int) -> Self:
        """The meter for one of the messages, whose neighbours may change how it is written."""
        return self

    def message(self, message: Message, earlier: bool = False) -> int:
        content = message.get("content")
        if len(message) == 2 and type(content) is str and message.get("role") in _PLAIN_ROLES:
            reply = self.framing.reply if message["role"] == "assistant" else 0
            return self.framing.message + reply + self.text(content)
        return sum([tokens for _, tokens in self.parts(message, earlier)])

    def parts(self, message: Message, earlier: bool = False) -> Iterator[tuple[str, int]]:
        """A message's tokens, each under one of PARTS."""
        for place, side in enumerate(apart(message)):
            kind, held = kind_of(side), self.read(side, earlier)
            if not place and (held or kind != "reasoning"):
                yield "template", self.framing.message
                if side.get("role") == "assistant":
                    yield "template", self.framing.reply
            yield from self.priced(side, held, _TEXT_PARTS.get(kind, "history"))

    def read(self, message: Message, earlier: bool) -> list[Piece]:
        """The pieces of a message that the model reads."""
        held = list(pieces(message))
        if earlier:
            return [piece for piece in held if not _is_thought(piece) or self.is_read_again(piece)]
        return held

    def is_read_again(self, piece: Piece) -> bool:
        return True

    def priced(
        self, message: Message, held: Sequence[Piece], part: str
    ) -> Iterator[tuple[str, int]]:
        framing, text = self.framing, self.text
        for piece in held:
            kind, content, name, call_id = piece
            if kind == "call":
                yield "history", text(name) + self.arguments(content)
                yield "template", framing.call + text(call_id)
            elif kind == "result":
                yield "template", framing.result + text(name) + text(call_id)
            elif kind == "name":
                yield "template", framing.name + text(content)
            elif kind in MEDIA:
                yield part, self.media(piece)
            elif kind == "sealed":
                tokens = ceil(len(content) / _SEALED_CHARACTERS_PER_TOKEN)
                yield part if name else "thinking", tokens
            else:
                yield {"thinking": "thinking", "tools": "tools"}.get(kind, part), text(content)

    def media(self, piece: Piece) -> int:
        if piece.kind == "image":
            return self.framing.small_image if piece.name == "low" else self.framing.image
        if not (found := measure(piece.kind, piece.text)):
            return _PAGE if piece.kind == "document" else 0
        written = _PAGE * found.pages + self.text(found.text) * found.scale
        return ceil(written + _PER_SECOND.get(piece.kind, 0) * found.seconds)

    def arguments(self, text: str) -> int:
        return self.text(text)

    def tools(self, tools: Sequence[Message]) -> int:
        each = (self.framing.tool + self.arguments(as_text(tool)) for tool in tools)
        return self.framing.tools + sum(each)

    def around(self, tools: Sequence[Message]) -> int:
        """What a list of such tools costs once, however long it is."""
        return 2 * self.tools(tools[:1]) - self.tools([*tools[:1], *tools[:1]])

    def schema(self, schema: Tool) -> int:
        return self.framing.tool + self.text(as_text(schema.parameters))

    def switched(self) -> int:
        """What the request's switches add to the template."""
        return 0

    def knows(self, built_in: str) -> bool:
        """Whether all that a provider's own tool adds is known beforehand."""
        return False

    def doubts(self, messages: Sequence[Message], tools: Sequence[Message]) -> Iterator[str]:
        """Each reason why the total for this request may differ from the server's count."""
        if self.doubt:
            yield self.doubt
        if tools:
            yield "the server words tool definitions in its own way"
        if self.settings.schema:
            yield "the server words the output schema in its own way"
        if "managed" in self.settings.switches:
            yield "the server may compact or clear part of the history"
        if self.settings.switches - {"managed", "forced", "named", "responses"}:
            yield "the request's settings may add to the prompt"
        for message in messages:
            content = message.get("content")
            if isinstance(content, list) and len(content) > 1:
                yield "content parts are counted one by one"
            for piece in pieces(message):
                yield from self.doubts_about(piece)

    def doubts_about(self, piece: Piece) -> Iterator[str]:
        if piece.kind in _DOUBTS:
            yield _DOUBTS[piece.kind]

    def unseen_beside(self, tools: Sequence[Message]) -> Iterator[str]:
        """What the model will read beside the messages, and cannot be counted here."""
        yield from self.settings.unseen
        if _SEARCHING.search(self.name):
            yield "what the model's own searches find"
        for tool in unpacked(tools):
            if tool.built_in and not self.knows(tool.name):
                yield f"what the built-in tool {tool.name!r:.60} adds"

    def unseen_in(self, message: Message, earlier: bool = False) -> Iterator[str]:
        if _OPEN_KEYS.issuperset(message) and not isinstance(
            message.get("content"), list | tuple | dict
        ):
            return
        for piece in self.read(message, earlier):
            if piece.kind == "unknown":
                yield f"the unfamiliar {piece.name!r:.60}, which is counted as its JSON"
            elif piece.kind == "sealed" and not piece.text:
                yield "reasoning that only the server holds"
            elif piece.kind in MEDIA and not measure(piece.kind, piece.text):
                why = "that cannot be read" if is_inline(piece.text) else "given by address or id"
                yield f"{_MEDIA_NAMES[piece.kind]} {why}"


def _is_thought(piece: Piece) -> bool:
    return piece.kind == "thinking" or (piece.kind == "sealed" and not piece.name)
