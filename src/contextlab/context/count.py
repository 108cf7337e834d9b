"""Count a whole request, part by part."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from contextlab.context.messages import Message, as_dict
from contextlab.context.meter import PARTS, Meter
from contextlab.context.placement import Placement
from contextlab.context.shapes import instructions_of, views
from contextlab.errors import BadInput

CountKind = Literal["exact", "estimate", "incomplete"]


@dataclass(frozen=True)
class Count:
    """`doubts` says why `total` may not be the server's own figure.

    `unseen` names what the model will read and could not be counted. It is among the doubts too.
    """

    total: int
    exact: bool
    parts: dict[str, int]
    doubts: tuple[str, ...]
    unseen: tuple[str, ...] = ()

    @property
    def kind(self) -> CountKind:
        return "incomplete" if self.unseen else "exact" if self.exact else "estimate"

    def __repr__(self) -> str:
        parts = ", ".join(f"{part} {tokens:,}" for part, tokens in self.parts.items() if tokens)
        unseen = f"; not seen: {'; '.join(self.unseen)}" if self.unseen else ""
        return f"{self.total:,} tokens, {self.kind} ({parts}){unseen}"


def as_dicts(values: Iterable[Any] | None, what: str) -> list[Message]:
    if values is None and what == "tool":
        return []
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        example = ' such as [{"role": "user", "content": "Hi"}]' if what == "message" else ""
        raise BadInput(f"Expected a list of {what}s{example}, got {type(values).__name__}.")
    listed = list(values)
    return views(listed) if what == "message" else [as_dict(value, what) for value in listed]


def system_turn(system: Any) -> list[Message]:
    """Anthropic's `system` and the Responses API's `instructions` cost what a message does."""
    return [{"role": "system", "content": system}] if system else []


def fixed_parts(
    meter: Meter, tools: Sequence[Message], instructions: Iterable[Message]
) -> dict[str, int]:
    """What a request costs beside its messages."""
    parts = dict.fromkeys(PARTS, 0)
    parts["template"] = meter.framing.once + meter.switched()
    parts["tools"] = meter.tools(tools) if tools else 0
    if meter.settings.schema:
        parts["tools"] += meter.schema(meter.settings.schema)
    for message in instructions:
        for part, tokens in meter.parts(message):
            parts[part] += tokens
    return parts


def sizes(messages: Sequence[Message], meter: Meter) -> list[int]:
    """What each message adds to the count of them all."""
    where = Placement(messages)
    return [
        0 if at in where.unread else meter.at(messages, at).message(message, at < where.turn)
        for at, message in enumerate(messages)
    ]


def count(
    messages: Iterable[Any], meter: Meter, tools: Iterable[Any] | None = None, system: Any = None
) -> Count:
    given = list(messages) if hasattr(messages, "__next__") else messages
    plain, defined = as_dicts(given, "message"), as_dicts(tools, "tool")
    meter, where = meter.for_request(defined), Placement(plain)
    instructions = system_turn(system) + system_turn(instructions_of(list(given)))
    parts = fixed_parts(meter, defined, instructions)
    read = {at: held for at, held in enumerate(plain) if at not in where.unread}
    unseen = dict.fromkeys(meter.unseen_beside(defined))
    for at, message in read.items():
        for part, tokens in meter.at(plain, at).parts(message, at < where.turn):
            parts[part] += tokens
        unseen.update(dict.fromkeys(meter.unseen_in(message, at < where.turn)))
    for message in instructions:
        unseen.update(dict.fromkeys(meter.unseen_in(message)))
    doubts = [f"not seen: {what}" for what in unseen]
    doubts += dict.fromkeys(meter.doubts([*instructions, *read.values()], defined))
    if where.unread:
        doubts.append("what precedes a compaction is left out")
    return Count(sum(parts.values()), not doubts, parts, tuple(doubts), tuple(unseen))
