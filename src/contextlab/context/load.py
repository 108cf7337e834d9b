"""Read conversations from the files that people have."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from contextlab.context.exports import from_chatgpt, from_sharegpt
from contextlab.context.messages import Message, as_dict, kind_of
from contextlab.errors import BadInput

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_SHAPES = "a list of messages, a request body, JSONL of either, ShareGPT or a ChatGPT export"


@dataclass(frozen=True)
class Conversation:
    """`system` is a prompt that the format keeps outside the messages; pass it on to `count`."""

    messages: list[Message]
    tools: list[Message] = field(default_factory=list)
    system: Any = None
    model: str | None = None
    title: str = ""

    def __repr__(self) -> str:
        title = f" {self.title!r}" if self.title else ""
        return f"<conversation{title}: {len(self.messages):,} messages, {len(self.tools)} tools>"


def parse(text: str, name: str) -> list[Conversation]:
    """The conversations in JSON or JSONL text. `name` is what an error calls the text."""
    conversations: list[Conversation] = []
    loose: list[Message] = []  # JSONL with one message to a line
    for start, value in _values(text, name):
        try:
            if _is_message(value):
                loose += _checked([value], first=len(loose))
            else:
                conversations += _conversations(value)
        except BadInput as error:
            line = text.count("\n", 0, start) + 1
            raise BadInput(f"{name}, in the JSON that starts on line {line}: {error}") from None
    if loose:
        conversations.append(Conversation(loose))
    if not conversations:
        raise BadInput(f"{name} holds no conversation. Expected {_SHAPES}.")
    return conversations


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value and where it starts: one for JSON, many for JSONL."""
    decoder, end = json.JSONDecoder(), 0
    while found := _NEXT_VALUE.search(text, end):
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BadInput(f"{name}, {_damage(text, start, error)}") from None
        except (RecursionError, ValueError):
            line = text.count("\n", 0, start) + 1
            raise BadInput(
                f"{name}, line {line}: the JSON is nested too deeply or holds a number with "
                "thousands of digits. Check that it is a conversation."
            ) from None
        yield start, value


def _damage(text: str, start: int, error: json.JSONDecodeError) -> str:
    line = text.count("\n", 0, start) + 1
    if not text[error.pos :].strip() or error.msg.startswith("Unterminated string"):
        return f"line {error.lineno}: the JSON stops short. Copy or export it again."
    # In JSONL, a line that lost its end is only noticed at the start of the next.
    begun = f", in the value that starts on line {line}" if 1 < line != error.lineno else ""
    cause = error.msg.removesuffix(" at").lower()
    near = text[max(error.pos - 20, start) : error.pos + 20]
    return (
        f"line {error.lineno}, column {error.colno}{begun}: not valid JSON ({cause}) "
        f"near {near!r}. Mend that place, or export the file again."
    )


def _is_message(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and ("role" in value or "type" in value)
        and not {"messages", "conversations", "mapping"} & value.keys()
        and not isinstance(value.get("input"), list)
    )


def _conversations(value: Any) -> list[Conversation]:
    if not isinstance(value, list) or _is_turns(value):
        return [_conversation(value)]
    found = []
    for number, held in enumerate(value, 1):
        try:
            found.append(_conversation(held))
        except BadInput as error:
            raise BadInput(f"conversation {number}: {error}") from None
    return found


def _is_turns(values: list[Any]) -> bool:
    return any(_is_message(v) or (isinstance(v, dict) and "from" in v) for v in values[:2])


def _conversation(value: Any) -> Conversation:
    if isinstance(value, list):
        is_sharegpt = value and isinstance(value[0], dict) and "from" in value[0]
        value = {"conversations" if is_sharegpt else "messages": value}
    body = value if isinstance(value, dict) else {}
    if isinstance(body.get("body"), dict):  # a line of OpenAI's batch format
        body = body["body"]
    model, messages = body.get("model"), body.get("messages", body.get("input"))
    if "mapping" in body:
        messages, model = from_chatgpt(body)
    elif "conversations" in body:
        messages = from_sharegpt(body["conversations"])
    elif messages is None:
        found = f"the keys {list(body)[:8]}" if body else f"{value!r:.40}"
        raise BadInput(f"found {found}, but no messages. Expected {_SHAPES}.")
    elif isinstance(messages, str) and "messages" not in body:
        messages = [{"role": "user", "content": messages}]
    return Conversation(
        _checked(messages),
        _tools(body.get("tools") or body.get("functions")),
        body.get("system") or body.get("instructions") or None,
        model if isinstance(model, str) else None,
        str(body.get("title") or ""),
    )


def _checked(messages: Any, first: int = 0) -> list[Message]:
    if not isinstance(messages, list):
        raise BadInput(f"the messages must be a list, not {messages!r:.40}.")
    for at, message in enumerate(messages, first):
        try:
            if isinstance(role := as_dict(message).get("role"), str):
                message["role"] = role.strip().lower()
            kind_of(message)
        except BadInput as error:
            raise BadInput(f"message {at}: {error}") from None
    return messages


def _tools(tools: Any) -> list[Message]:
    if isinstance(tools, str):  # ShareGPT keeps them as JSON inside a string
        try:
            tools = json.loads(tools)
        except (ValueError, RecursionError):
            raise BadInput(f"the tools are not valid JSON: {tools!r:.60}") from None
    return [
        as_dict(tool, "tool") for tool in (tools if isinstance(tools, list) else [tools]) if tool
    ]
