"""What one message is and holds, in any of the four formats.

OpenAI chat, OpenAI Responses, Anthropic and Ollama messages can be told apart key by key, so
nothing here needs to know which format a whole array is in.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from contextlab.errors import BadInput

Message = dict[str, Any]
Kind = Literal["system", "user", "assistant", "call", "result", "reasoning"]

SYSTEM_ROLES = ("system", "developer")
SUMMARY_HEADING = "[Summary of earlier messages]\n"

_RESULT_ROLES = ("tool", "function")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_IMAGE_BLOCKS = ("image", "image_url", "input_image", "computer_screenshot")
# Keys that are read below, or that label a message without reaching the model.
_KNOWN_KEYS = frozenset(
    "role content tool_calls function_call name tool_name tool_call_id images thinking "  # noqa: SIM905
    "reasoning reasoning_content refusal type id status annotations cache_control".split()
)


class Piece(NamedTuple):
    """One thing in a message that costs tokens. A call's text is its arguments."""

    kind: Literal["text", "name", "thinking", "sealed", "call", "result", "image", "unknown"]
    text: str = ""
    name: str = ""  # a call's or result's tool, an image's detail, an unknown block's type
    id: str = ""


def as_dict(value: Any, what: str = "message") -> Message:
    """A plain dict, from a mapping or from one of the objects that the vendors' clients return."""
    if isinstance(value, dict):
        return value
    if hasattr(value, "model_dump"):
        return dict(value.model_dump(exclude_none=True))
    if isinstance(value, Mapping):
        return dict(value)
    raise BadInput(f"A {what} must be a dict, not {type(value).__name__}: {value!r:.60}")


def as_text(value: Any) -> str:
    """A string as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (RecursionError, ValueError, TypeError):
        raise BadInput("A message holds data that is circular or nested too deeply.") from None


def kind_of(message: Message) -> Kind:
    role = message.get("role")
    if role == "user":
        content = message.get("content")
        return "result" if type(content) is not str and _has(content, "tool_result") else "user"
    if role == "assistant":
        if message.get("tool_calls") or message.get("function_call"):
            return "call"
        content = message.get("content")
        return "call" if type(content) is not str and _has(content, "tool_use") else "assistant"
    if role in _RESULT_ROLES:
        return "result"
    if role in SYSTEM_ROLES:
        return "system"
    item = message.get("type")
    if role is not None or not isinstance(item, str) or item == "message":
        raise BadInput(
            f"A message has the role {role!r}: {message!r:.80}. "
            "Use system, developer, user, assistant or tool."
        )
    if item == "reasoning":
        return "reasoning"
    if item.endswith("_output"):
        return "result"
    return "call" if item == "function_call" or "call_id" in message else "assistant"


def is_summary(message: Message) -> bool:
    """Whether `fit` wrote this message. It has the role `user`, but no user said it."""
    content = message.get("content")
    return isinstance(content, str) and content.startswith(SUMMARY_HEADING)


def pieces(message: Message) -> Iterator[Piece]:
    """Everything in a message that reaches the model, in order."""
    get = message.get
    if get("role") is None:
        yield from _item(message)
        return
    for key in ("thinking", "reasoning", "reasoning_content"):
        if get(key):
            yield Piece("thinking", as_text(message[key]))
    if message["role"] in _RESULT_ROLES:
        yield Piece(
            "result", "", as_text(get("name") or get("tool_name")), _id(get("tool_call_id"))
        )
    elif get("name"):
        yield Piece("name", as_text(message["name"]))
    yield from _content(get("content"))
    if get("refusal"):
        yield Piece("text", as_text(message["refusal"]))
    for image in _listed(get("images")):
        data = image.get("value") if isinstance(image, dict) else image
        yield Piece("image", data if isinstance(data, str) else "")
    for listed in _listed(get("tool_calls") or get("function_call")):
        call = as_dict(listed, "tool call")
        yield _call(as_dict(call.get("function") or call.get("custom") or call, "call"), call)
    if not _KNOWN_KEYS.issuperset(message):
        for key, value in message.items():
            if value and key not in _KNOWN_KEYS:
                yield from _unknown(value, str(key))


def ids(message: Message, kind: Literal["call", "result"]) -> list[str]:
    """The ids of a message's calls or results. An absent id is the empty string."""
    return [piece.id for piece in pieces(message) if piece.kind == kind]


def rewrite_results(message: Message, rewrite: Callable[[str], str]) -> Message:
    """A copy of a result message with the text of each tool result rewritten."""

    def body(content: Any) -> Any:
        if isinstance(content, str):
            return rewrite(content)
        return [part(block) for block in content] if isinstance(content, list) else content

    def part(block: Any) -> Any:
        is_text = isinstance(block, dict) and block.get("type") in _TEXT_BLOCKS
        return {**block, "text": body(block.get("text"))} if is_text else block

    def result(block: Any) -> Any:
        is_result = isinstance(block, dict) and block.get("type") == "tool_result"
        return (
            {**block, "content": body(block["content"])}
            if is_result and "content" in block
            else block
        )

    if message.get("role") == "user":
        return {**message, "content": [result(block) for block in _listed(message["content"])]}
    key = "content" if message.get("role") else "output"
    return {**message, key: body(message[key])} if key in message else message


def result_texts(message: Message) -> list[str]:
    """The texts that `rewrite_results` would rewrite."""
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    rewrite_results(message, collect)
    return texts


def readable(message: Message) -> str:
    """A message as plain text, for a person or a summariser."""
    lines = []
    for piece in pieces(message):
        if piece.kind == "call":
            lines.append(f"{piece.name}({piece.text})")
        elif piece.kind == "image":
            lines.append("[image]")
        elif piece.kind in ("text", "thinking", "unknown"):
            lines.append(piece.text)
    return "\n".join(lines)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [value] if value is not None else []


def _has(content: Any, block_type: str) -> bool:
    return any(
        (block.get("type") if isinstance(block, dict) else getattr(block, "type", None))
        == block_type
        for block in _listed(content)
    )


def _id(value: Any) -> str:
    return "" if value is None else str(value)


def _call(function: Message, holder: Message) -> Piece:
    arguments = function.get("arguments", function.get("input", function.get("action")))
    name = function.get("name") or function.get("type")
    call_id = _id(holder.get("call_id", holder.get("id")))
    return Piece("call", as_text(arguments), as_text(name), call_id)


def _item(item: Message) -> Iterator[Piece]:
    """A Responses item that is not a message."""
    kind = kind_of(item)
    if kind == "reasoning":
        yield from _thinking(item)
    elif kind == "result":
        yield Piece("result", id=_id(item.get("call_id")))
        yield from _content(item.get("output"))
    elif kind == "call" and {"arguments", "input", "action"} & item.keys():
        yield _call(item, item)
    else:
        if kind == "call":
            yield _call(item, item)
        yield from _unknown(item, item["type"])


def _thinking(block: Message) -> Iterator[Piece]:
    for key in ("thinking", "text", "summary", "content"):
        for piece in _content(block.get(key), inside=True):
            yield piece._replace(kind="thinking") if piece.kind == "text" else piece
    for key in ("encrypted_content", "signature", "data"):
        if block.get(key):
            yield Piece("sealed", as_text(block[key]))


def _content(content: Any, inside: bool = False) -> Iterator[Piece]:
    for listed in _listed(content):
        if isinstance(listed, str):
            yield Piece("text", listed)
            continue
        block = as_dict(listed) if hasattr(listed, "model_dump") else listed
        block_type = block.get("type") if isinstance(block, dict) else None
        if block_type in _TEXT_BLOCKS and "text" in block:
            yield Piece("text", as_text(block["text"]))
        elif block_type in _IMAGE_BLOCKS:
            yield _image(block)
        elif inside:  # Blocks nest one level deep, in a result or in thinking, and no further.
            yield from _unknown(block, str(block_type or "content"))
        elif block_type in ("thinking", "redacted_thinking", "reasoning"):
            yield from list(_thinking(block)) or _unknown(block, block_type)
        elif block_type == "tool_use":
            yield _call(block, block)
        elif block_type == "tool_result":
            yield Piece("result", id=_id(block.get("tool_use_id")))
            yield from _content(block.get("content"), inside=True)
        else:
            yield from _unknown(block, str(block_type or "content"))


def _image(block: Message) -> Piece:
    source = block.get("image_url") or block.get("source")
    held = source if isinstance(source, dict) else {"url": source}
    detail = held.get("detail") or block.get("detail")
    return Piece("image", as_text(held.get("url") or held.get("data")), as_text(detail))


def _unknown(value: Any, name: str) -> Iterator[Piece]:
    """A block that we cannot read counts as its JSON, with any images in it taken out."""
    images: list[Piece] = []

    def take_images(block: Message) -> Any:
        if block.get("type") in _IMAGE_BLOCKS:
            images.append(_image(block))
            return None
        if block.get("type") == "image_generation_call":
            images.append(Piece("image", as_text(block.pop("result", ""))))
        for key, held in block.items():
            if isinstance(held, str) and held.startswith("data:image/"):
                images.append(Piece("image", held))
                block[key] = ""
        return block

    text = as_text(value)
    if not isinstance(value, str) and ("image" in text or "screenshot" in text):
        text = as_text(json.loads(text, object_hook=take_images))
    yield Piece("unknown", text, name)
    yield from images
