"""What one message is and holds.

OpenAI chat, OpenAI Responses, Anthropic and Ollama messages can be told apart key by key, so
nothing here needs to know which format a whole array is in. `shapes` turns the others into these.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from contextlab.context.media import MEDIA
from contextlab.context.shapes import not_read
from contextlab.context.shapes.base import STANDING, as_base64
from contextlab.context.shapes.base import Message as Message
from contextlab.context.shapes.base import as_dict as as_dict
from contextlab.context.shapes.base import as_text as as_text
from contextlab.errors import BadInput

Kind = Literal["system", "user", "assistant", "call", "result", "reasoning"]

SYSTEM_ROLES = ("system", "developer")
SUMMARY_HEADING = "[Summary of earlier messages]\n"
GAP = "[Earlier messages were left out.]"

_RESULT_ROLES = ("tool", "function")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_IMAGE_BLOCKS = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_BLOCKS: dict[str, Literal["document", "audio", "video"]] = {
    **dict.fromkeys(("document", "document_url", "file", "input_file"), "document"),
    **dict.fromkeys(("audio", "audio_url", "input_audio"), "audio"),
    **dict.fromkeys(("video", "video_url"), "video"),
}
# Keys that are read below, or that label a message without reaching the model.
_KNOWN_KEYS = frozenset(
    "role content tool_calls function_call name tool_name tool_call_id images thinking "  # noqa: SIM905
    "reasoning reasoning_content refusal type id status annotations cache_control standing "
    "phase prefix weight timestamp is_error tools reasoning_details".split()
)
_ITEMS = ("reasoning", "compaction", "item_reference", "additional_tools", "mcp_list_tools")
_ITEM_ENDINGS = ("_call", "_output", "_request", "_response", "_trigger", "_update")
# What an item reference stands for, by how its id begins. Any other may be a call.
_REFERRED: dict[str, Kind] = {"rs": "reasoning", "msg": "assistant"}
_FOREIGN_BLOCKS = {
    "toolUse": "Bedrock's Converse API",
    "toolResult": "Bedrock's Converse API",
    "toolCallId": "the Vercel AI SDK",
}


class Piece(NamedTuple):
    """One thing in a message that costs tokens.

    The text of a call is its arguments; of media, its data or address; of `tools`, the JSON of
    definitions that are loaded there; and of a `reference`, the name of a deferred tool.
    """

    kind: Literal[
        "text", "name", "thinking", "sealed", "call", "result", "tools", "reference",
        "image", "document", "audio", "video", "unknown",
    ]  # fmt: skip
    text: str = ""
    # A call's or result's tool, an image's detail, or else the type of the block. What is sealed
    # has a name only if it is not thinking.
    name: str = ""
    id: str = ""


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
    if not (item in _ITEMS or item.endswith(_ITEM_ENDINGS) or "call_id" in message):
        raise not_read(f"the type {item!r:.40}", message)
    if item == "reasoning":
        return "reasoning"
    if item == "item_reference":
        return _REFERRED.get(_id(message.get("id")).partition("_")[0], "call")
    if item.endswith(("_output", "approval_response")):
        return "result"
    is_call = item in ("function_call", "mcp_approval_request") or "call_id" in message
    return "call" if is_call else "assistant"


def is_summary(message: Message) -> bool:
    """Whether `fit` wrote this message. It has the role `user`, but no user said it."""
    content = message.get("content")
    return isinstance(content, str) and content.startswith(SUMMARY_HEADING)


def apart(message: Message) -> list[Message]:
    """A message's tool results and, as a message of their own, a user's words beside them."""
    if message.get("role") != "user" or kind_of(message) != "result":
        return [message]
    blocks = _listed(message["content"])
    results = [block for block in blocks if _has(block, "tool_result")]
    beside = [block for block in blocks if not _has(block, "tool_result")]
    return [{**message, "content": held} for held in (results, beside) if held]


def is_user_turn(message: Message) -> bool:
    """Whether a user said something here, alone or beside tool results."""
    if message.get("role") != "user" or is_summary(message) or message.get("content") == GAP:
        return False
    return kind_of(apart(message)[-1]) == "user"


def blocks_of(message: Message) -> list[Message]:
    content = message.get("content")
    if not isinstance(content, list | tuple):
        return []
    return [
        as_dict(block)
        for block in content
        if isinstance(block, dict) or hasattr(block, "model_dump")
    ]


def is_standing(message: Message) -> bool:
    """An instruction, or the only record of what came before: no trim may drop it."""
    return (
        message.get("role") in SYSTEM_ROLES
        or message.get("type") in ("compaction", "additional_tools")
        or STANDING in message
        or (type(message.get("content")) is list and has_compaction(message))
    )


def has_compaction(message: Message) -> bool:
    """Anthropic ignores all that precedes such a block. One with no content is a failed one."""
    return any(b.get("type") == "compaction" and b.get("content") for b in blocks_of(message))


def pieces(message: Message) -> Iterator[Piece]:
    """Everything in a message that reaches the model, in order."""
    get = message.get
    if get("role") is None:
        yield from _item(message)
        return
    for key in ("thinking", "reasoning", "reasoning_content"):
        if get(key):
            yield Piece("thinking", as_text(message[key]))
    for detail in _listed(get("reasoning_details")):  # OpenRouter's, whose text is in `reasoning`
        if isinstance(detail, dict):
            yield from (p for p in _thinking(detail) if p.kind == "sealed" or not get("reasoning"))
    if get("tools"):
        yield Piece("tools", as_text(message["tools"]))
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
        yield Piece("image", as_base64(data))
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
        elif piece.kind in MEDIA:
            lines.append(f"[{piece.kind}]")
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
    if item["type"] == "item_reference":
        if _id(item.get("id")).startswith("fc_"):
            yield Piece("call")
        yield from _unknown(item, "item_reference")
    elif kind == "reasoning":
        held = list(_thinking(item))
        is_whole = item.get("encrypted_content") or item.get("content") or not item.get("id")
        yield from held if is_whole else [*held, Piece("sealed")]  # The server holds the rest.
    elif item["type"] == "compaction" and item.get("encrypted_content"):
        yield Piece("sealed", as_text(item["encrypted_content"]), "compaction")
    elif kind == "result":
        yield Piece("result", id=_id(item.get("call_id") or item.get("approval_request_id")))
        yield from _content(item.get("output"))
        if item.get("tools"):
            yield Piece("tools", as_text(item["tools"]))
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
        block_type = as_text(block.get("type")) if isinstance(block, dict) else ""
        if block_type in _TEXT_BLOCKS and "text" in block:
            yield Piece("text", as_text(block["text"]))
        elif block_type in _IMAGE_BLOCKS:
            yield _image(block)
        elif block_type in _FILE_BLOCKS:
            yield from _file(block)
        elif block_type == "tool_reference":
            yield Piece("reference", as_text(block.get("tool_name") or block.get("name")))
        elif block_type == "refusal":
            yield Piece("text", as_text(block.get("refusal")))
        elif inside:  # Blocks nest one level deep, in a result or in thinking, and no further.
            yield from _unknown(block, str(block_type or "content"))
        elif block_type in ("thinking", "redacted_thinking", "reasoning"):
            yield from list(_thinking(block)) or _unknown(block, block_type)
        elif block_type == "compaction":
            yield Piece("text", as_text(block.get("content")))
        elif block_type == "tool_addition":
            yield from _content(block.get("tool"), inside=True)
        elif block_type == "tool_use":
            yield _call(block, block)
        elif block_type == "tool_result":
            yield Piece("result", "", as_text(block.get("name")), _id(block.get("tool_use_id")))
            yield from _content(block.get("content"), inside=True)
        elif isinstance(block, dict) and (keys := block.keys() & _FOREIGN_BLOCKS):
            raise not_read(_FOREIGN_BLOCKS[min(keys)], block)
        else:
            yield from _unknown(block, str(block_type or "content"))


def _image(block: Message) -> Piece:
    source = block.get("image_url") or block.get("source") or block
    held = source if isinstance(source, dict) else {"url": source}
    detail = held.get("detail") or block.get("detail")
    return Piece("image", _data(held), as_text(detail))


def _data(held: Message) -> str:
    keys = ("data", "file_data", "base64", "url", "file_url", "document_url")
    return next((as_base64(held[key]) for key in keys if held.get(key)), "")


def _file(block: Message) -> Iterator[Piece]:
    """A document, a sound or a video. A document may be plain text."""
    block_type = block["type"]
    held = block.get("source") or block.get(block_type) or block
    held = held if isinstance(held, dict) else {"url": held}
    for key in ("title", "context", "filename"):
        if label := block.get(key) or held.get(key):
            yield Piece("text", as_text(label))
    if isinstance(citing := block.get("citations"), dict) and citing.get("enabled"):
        yield from _unknown(citing, "citations")  # The server adds its own instructions.
    if held.get("type") in ("text", "content"):
        yield Piece("text", as_text(held.get("data") or held.get("content")), block_type)
        return
    data, media_type = _data(held), as_text(held.get("media_type") or held.get("mime_type"))
    if held.get("type") != "url" and data and media_type.startswith("text/"):
        data = f"data:{media_type};base64,{data}"
    yield Piece(_FILE_BLOCKS[block_type], data, block_type)


def _unknown(value: Any, name: str) -> Iterator[Piece]:
    """A block that we cannot read counts as its JSON, but for any media or ciphertext in it."""
    taken: list[Piece] = []

    def take(block: Message) -> Any:
        block_type = as_text(block.get("type"))
        if block_type in _IMAGE_BLOCKS:
            taken.append(_image(block))
            return None
        if block_type in _FILE_BLOCKS and (block.get("source") or _data(block)):
            taken.extend(_file(block))
            return None
        if block_type == "tool_reference":
            taken.append(Piece("reference", as_text(block.get("tool_name"))))
        if block_type == "image_generation_call" and block.get("result"):
            taken.append(Piece("image", as_text(block.pop("result"))))
        for key, held in block.items():
            if isinstance(held, str) and held.startswith("data:image/"):
                taken.append(Piece("image", held))
                block[key] = ""
            elif key == "encrypted_content" and held:
                taken.append(Piece("sealed", as_text(held), name))
                block[key] = ""
        return block

    text = as_text(value)
    if not isinstance(value, str) and "{" in text:
        text = as_text(json.loads(text, object_hook=take))
    yield Piece("unknown", text, name)
    yield from taken
