import base64
import json
import subprocess
import sys

import pytest
from arrays import FORMATS, call_ids, conversations, result_ids, tool_exchange
from hypothesis import given

import contextlab as cl
from contextlab.context.exchanges import problems
from contextlab.context.meter import CountCache
from contextlab.errors import UnknownModel

HELLO = [{"role": "user", "content": "Hello"}]
PICTURE = base64.b64encode(bytes(range(256)) * 900).decode()
URL = f"data:image/png;base64,{PICTURE}"


def test_it_equals_the_counts_that_the_api_returned(shared_data):
    reference = json.loads((shared_data / "reference/cookbook.json").read_bytes())
    for case in (reference["chat"], reference["tools"]):
        for model, expected in case["expected"].items():
            counted = cl.count(case["messages"], model, case.get("tools"))
            # Tools share a system message's framing if there is one, which is not relied on.
            assert 0 <= counted.total - expected <= (8 if "tools" in case else 0)
            assert counted.exact == ("tools" not in case and model != "gpt-3.5-turbo")


@given(conversations())
def test_the_parts_add_up_and_each_message_adds_something(messages):
    counted = cl.count(messages)
    assert sum(counted.parts.values()) == counted.total > cl.count(messages[:-1]).total
    if any(call_ids(message) or result_ids(message) for message in messages):
        assert not counted.exact
    elif all(set(m) == {"role", "content"} and isinstance(m["content"], str) for m in messages):
        assert counted.exact


@pytest.mark.parametrize("style", FORMATS[1:])
def test_each_text_lands_in_its_part(style):
    messages = HELLO + tool_exchange(style, ["a"], [" bolt" * 50], thinking=" hm" * 20)
    tools = [{"name": "stock", "input_schema": {"type": "object"}}]
    counted = cl.count(messages, tools=tools, system=" terse" * 7)
    assert (counted.parts["system"], counted.parts["tool_results"]) == (7, 50)
    assert 20 <= counted.parts["thinking"] <= 22
    assert counted.parts["tools"] > 0
    assert not counted.exact


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": URL}}]},
        {"role": "user", "content": [{"type": "input_image", "image_url": URL}]},
        {"role": "user", "content": [{"type": "image", "source": {"data": PICTURE}}]},
        {"role": "user", "content": "", "images": [PICTURE]},
        {"role": "user", "content": [{"type": "novel", "held": {"picture": URL}}]},
        {
            "type": "computer_call_output",
            "output": {"type": "computer_screenshot", "image_url": URL},
        },
        {"type": "image_generation_call", "result": PICTURE},
    ],
)
def test_an_image_costs_an_image_and_not_its_base64(message):
    counted = cl.count([message])
    assert 1445 < counted.total < 1500
    assert not counted.exact


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "content": [{"type": "hologram", "scene": " word" * 99}]},
        {"role": "user", "content": [{"scene": " word" * 99}]},
        {"role": "user", "scenes": [{"text": " word" * 99}]},
        {"type": "web_search_call", "action": {"query": " word" * 99}},
        {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "QUJD" * 199}]},
    ],
)
def test_what_is_unfamiliar_is_never_free(message):
    counted = cl.count([message])
    assert counted.total > 99
    assert not counted.exact


def test_a_nested_schema_is_counted_whole():
    inner = {"type": "object", "properties": {"zip": {"description": " word" * 200}}}
    tool = {
        "type": "function",
        "function": {"name": "f", "parameters": {"properties": {"to": inner}}},
    }
    assert cl.count(HELLO, tools=[tool]).parts["tools"] > 200


def test_an_unknown_model_is_an_error_and_a_known_stranger_an_estimate():
    with pytest.raises(UnknownModel, match='model="any"'):
        cl.count(HELLO, "mystery-9b")
    for model in ("claude-haiku-4-5", "gemma4:e2b", "any"):
        counted = cl.count(HELLO, model)
        assert not counted.exact
        assert "estimated" in counted.doubts[0]
    assert not cl.count(HELLO, "gpt-5").exact


def test_a_hub_model_is_never_below_its_own_chat_template():
    messages = [*HELLO, {"role": "assistant", "content": "Hi there."}, *HELLO]
    tokenizer = cl.tokenizer("smollm2")
    assert cl.count(messages, "smollm2").total >= tokenizer.count(tokenizer.rendered(messages))


def test_the_cache_forgets_but_keeps_what_is_in_use():
    counted = []
    cache = CountCache(lambda text: counted.append(text) or len(text), size=1000)
    for n in range(100):
        assert (cache.get("in use"), cache.get(f"{n:0100}")) == (6, 100)
    cache.get(f"{0:0100}")
    assert (counted.count("in use"), counted.count(f"{0:0100}")) == (1, 2)
    assert [cache.get("x" * n) for n in (5000, 5001, 5000)] == [5000, 5001, 5000]
    assert counted.count("x" * 5000) == 1


@pytest.mark.parametrize("style", FORMATS)
def test_problems_names_each_way_to_break_an_array(style):
    call, result = tool_exchange(style, ["a"], ["12"])
    assert problems([*HELLO, call, result]) == problems([*HELLO, call]) == []
    assert problems([call, result]) == ["it does not start with a user turn"]
    assert problems([*HELLO, result]) == ["message 1 is a tool result without its call"]
    assert problems([*HELLO, call, *HELLO]) == ["message 1 is a tool call without its result"]


def test_the_core_loads_nothing_heavy():
    script = (
        "import sys, contextlab as cl\n"
        "assert 'tiktoken' not in sys.modules\n"
        "cl.fit([{'role': 'user', 'content': 'Hi'}], 99)\n"
        "print(*{'httpx', 'IPython', 'numpy', 'ollama', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
