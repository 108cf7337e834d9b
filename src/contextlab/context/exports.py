"""Formats that no API takes, turned into OpenAI chat messages."""

import json
from typing import Any

from contextlab.context.messages import Message, as_dict, as_text
from contextlab.errors import BadInput

_SHAREGPT_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bing": "assistant",
    "bard": "assistant",
    "observation": "tool",
    "function_response": "tool",
}


def from_sharegpt(turns: Any) -> list[Message]:
    if not isinstance(turns, list):
        raise BadInput(f'"conversations" must be a list of turns, not {turns!r:.40}.')
    messages = []
    for at, listed in enumerate(turns):
        turn = as_dict(listed, "turn")
        if "role" in turn:
            messages.append(turn)
            continue
        if not {"from", "value"} <= turn.keys():
            raise BadInput(f'turn {at} needs the keys "from" and "value": {turn!r:.60}')
        speaker = as_text(turn["from"]).strip().lower()
        if speaker == "function_call":
            messages.append(_calling(_sharegpt_calls(as_text(turn["value"]))))
        else:
            messages.append(
                {"role": _SHAREGPT_ROLES.get(speaker, speaker), "content": turn["value"]}
            )
    return messages


def _sharegpt_calls(text: str) -> list[tuple[str, str]]:
    try:
        parsed = json.loads(text)
        calls = parsed if isinstance(parsed, list) else [parsed]
        return [(as_text(call["name"]), as_text(call.get("arguments", {}))) for call in calls]
    except (ValueError, KeyError, TypeError, RecursionError):
        return [("unknown", text)]  # Models write some of these; the text still costs tokens.


def _calling(calls: list[tuple[str, str]]) -> Message:
    functions = ({"name": name, "arguments": arguments} for name, arguments in calls)
    made = [{"type": "function", "function": function} for function in functions]
    return {"role": "assistant", "content": None, "tool_calls": made}


def from_chatgpt(entry: Message) -> tuple[list[Message], str | None]:
    """The branch that was last on screen, and the model that last answered in it."""
    try:
        shown = [node["message"] for node in _branch(entry) if node.get("message")]
        models = [(said.get("metadata") or {}).get("model_slug") for said in shown]
        messages = [message for said in shown if (message := _chatgpt_message(said))]
    except (KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"this ChatGPT export is damaged ({error!r}). Export it again.") from None
    return messages, next(filter(None, reversed(models)), None)


def _branch(entry: Message) -> list[Message]:
    """An export is a tree, since each edit or retry starts a branch."""
    nodes = entry["mapping"]
    at = entry.get("current_node") or next(reversed(nodes), None)
    branch: list[Message] = []
    while at is not None:
        if len(branch) > len(nodes):
            raise BadInput("this ChatGPT export's messages form a loop. Export it again.")
        branch.append(nodes[at])
        at = nodes[at].get("parent")
    return branch[::-1]


def _chatgpt_message(said: Message) -> Message | None:
    role, content = said["author"]["role"], said["content"]
    parts = content.get("parts")
    if parts is None:
        parts = [
            as_text(v) for k, v in content.items() if v and k not in ("content_type", "language")
        ]
    custom = (said.get("metadata") or {}).get("user_context_message_data")
    if content.get("content_type") == "user_editable_context":
        role = "system"
    elif custom and not any(parts):
        parts = [as_text(value) for value in custom.values()]
    blocks = [_chatgpt_block(part) for part in parts if part]
    if not blocks:
        return None
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    if role == "assistant" and said.get("recipient") not in (None, "all"):
        return _calling([(as_text(said["recipient"]), text)])
    only_text = all(block["type"] == "text" for block in blocks)
    return {"role": role, "content": text if only_text else blocks}


def _chatgpt_block(part: Any) -> Message:
    if isinstance(part, dict) and part.get("content_type") == "image_asset_pointer":
        return {"type": "image_url", "image_url": {"url": part.get("asset_pointer")}}
    spoken = part.get("text", part) if isinstance(part, dict) else part
    return {"type": "text", "text": as_text(spoken)}
