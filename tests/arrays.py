"""Conversations in all four formats, and a judge of trimmed ones that shares no code with `fit`."""

import json

from hypothesis import strategies as st

FORMATS = ("chat", "responses", "anthropic", "ollama")


def blocks(message, kind):
    content = message.get("content")
    return [b for b in content if b.get("type") == kind] if isinstance(content, list) else []


def call_ids(message):
    if message.get("type") == "function_call":
        return [message.get("call_id")]
    return [call.get("id") for call in message.get("tool_calls") or blocks(message, "tool_use")]


def result_ids(message):
    if message.get("role") == "tool" or message.get("type") == "function_call_output":
        return [message.get("tool_call_id", message.get("call_id"))]
    return [block["tool_use_id"] for block in blocks(message, "tool_result")]


def is_user(message):
    return message.get("role") == "user" and not result_ids(message)


def is_system(message):
    return message.get("role") in ("system", "developer")


def exchanges(messages):
    """Lists of positions, found forwards: an exchange stays open while a call is unanswered."""
    found, waiting = [], 0
    for at, message in enumerate(messages):
        if waiting or (at and messages[at - 1].get("type") == "reasoning"):
            found[-1].append(at)
        else:
            found.append([at])
        waiting += len(call_ids(message)) - len(result_ids(message))
    return found


def has_broken_pair(messages):
    waiting = []
    for message in messages:
        if waiting and not result_ids(message) and message.get("type") != "function_call":
            return True
        waiting += call_ids(message)
        for result_id in result_ids(message):
            if result_id not in waiting:
                return True
            waiting.remove(result_id)
    return bool(waiting)


def must_stay(messages, pinned=()):
    users = [at for at, message in enumerate(messages) if is_user(message)]
    stay = {at for at, message in enumerate(messages) if is_system(message)}
    wanted = {users[0], users[-1], len(messages) - 1, *pinned}
    return stay.union(*(held for held in exchanges(messages) if wanted & set(held)))


def tool_exchange(style, ids, results, thinking=""):
    arguments = {"shelf": len(ids)}
    if style == "anthropic":
        uses = [{"type": "tool_use", "id": i, "name": "stock", "input": arguments} for i in ids]
        thoughts = [{"type": "thinking", "thinking": thinking, "signature": "c2ln"}] * bool(
            thinking
        )
        answers = [
            {"type": "tool_result", "tool_use_id": i, "content": [{"type": "text", "text": text}]}
            for i, text in zip(ids, results, strict=True)
        ]
        return [
            {"role": "assistant", "content": thoughts + uses},
            {"role": "user", "content": answers},
        ]
    if style == "ollama":
        calls = [{"function": {"name": "stock", "arguments": arguments}} for _ in ids]
        call = {"role": "assistant", "content": "", "thinking": thinking, "tool_calls": calls}
        return [call, *({"role": "tool", "tool_name": "stock", "content": r} for r in results)]
    function = {"name": "stock", "arguments": json.dumps(arguments)}
    answered = list(zip(ids, results, strict=True))
    if style == "responses":
        summary = [{"type": "summary_text", "text": thinking}]
        return [
            *[{"type": "reasoning", "summary": summary}] * bool(thinking),
            *({"type": "function_call", "call_id": i, **function} for i in ids),
            *({"type": "function_call_output", "call_id": i, "output": r} for i, r in answered),
        ]
    calls = [{"id": i, "type": "function", "function": function} for i in ids]
    return [
        {"role": "assistant", "content": None, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": i, "content": r} for i, r in answered),
    ]


_WORDS = ["bolt ", "shelf 4. ", "Việt ", "🫠", "\n", "<|endoftext|>", "0042", '"', "\\", "  "]
texts = st.builds(
    lambda words, times: "".join(words) * times,
    st.lists(st.sampled_from(_WORDS), max_size=6),
    st.sampled_from([1, 1, 4, 20]),
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda held: (
        st.lists(held, max_size=8) | st.dictionaries(texts.map(lambda t: t[:8]), held, max_size=4)
    ),
    max_leaves=12,
)


@st.composite
def conversations(draw):
    style = draw(st.sampled_from(FORMATS))
    messages = [{"role": "system", "content": draw(texts)}] * draw(st.booleans())
    messages.append({"role": "user", "content": draw(texts)})
    for turn in draw(st.lists(st.sampled_from(["user", "assistant", "tool", "tool"]), max_size=9)):
        if turn == "tool":
            ids = draw(st.lists(st.sampled_from(["a", "b", "call_7"]), min_size=1, max_size=3))
            results = [draw(texts | json_values.map(json.dumps)) for _ in ids]
            messages += tool_exchange(style, ids, results, draw(texts))
        else:
            content = draw(texts | texts.map(lambda text: [{"type": "text", "text": text}]))
            messages.append({"role": turn, "content": content})
    return messages
