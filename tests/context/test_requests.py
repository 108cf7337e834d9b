"""Whole requests: what is counted, what cannot be, and that `fit` agrees."""

import base64
import copy
import io
import json
import wave

import pytest
from arrays import tool_exchange
from google.genai import types
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import contextlab as cl
from contextlab.errors import BadInput
from contextlab.teaching.agent import pdf, screenshot

MODELS = ["gpt-4o", "gpt-5", "claude-sonnet-4-5", "claude-opus-5", "gemini-2.5-flash", "grok-4"]
WORDS = " word" * 200
SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "description": WORDS}}}
NAMED = {"name": "find", "description": "Finds a city"}
SEAL = "QUJD" * 3000


def say(content, role="user"):
    return {"role": role, "content": content}


def added(block, model):
    return cl.count([say([block])], model).total - cl.count([say([])], model).total


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [say("Be brief.", "system"), say(WORDS)]},
        {"input": WORDS, "instructions": "Be brief."},
        {"messages": [say(WORDS)], "system": [{"type": "text", "text": "Be brief."}]},
        {
            "contents": [{"parts": [{"text": WORDS}]}],
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
        },
        {"contents": WORDS, "config": types.GenerateContentConfig(system_instruction="Be brief.")},
        {"prompt": WORDS, "system": "Be brief.", "stream": False},
    ],
)
def test_each_apis_body_is_read_from_a_dict_and_left_alone(body):
    body = body | {"model": "gpt-4o"}
    before, counted = copy.deepcopy(body), cl.count(body)
    assert (counted.parts["system"], counted.parts["history"], counted.unseen) == (3, 200, ())
    assert body == before


def test_a_gemini_body_in_a_file_is_counted_for_gemini(tmp_path):
    body = {
        "contents": [{"role": "user", "parts": [{"text": "Hi"}]}],
        "tools": [{"functionDeclarations": [NAMED | {"parameters": SCHEMA}]}],
        "generationConfig": {"maxOutputTokens": 77},
    }
    (tmp_path / "body.json").write_text(json.dumps(body))
    [loaded] = cl.load(tmp_path / "body.json")
    assert cl.count(loaded) == cl.count(body) != cl.count(body, "gpt-4o")
    assert (loaded.longest_reply, loaded.body, cl.count(body).kind) == (77, body, "estimate")


def test_only_a_plain_chat_on_a_checked_model_is_exact():
    chat = {"model": "gpt-4o", "messages": [say("Hi")], "temperature": 0}
    assert (cl.count(chat).kind, repr(cl.count(chat))[:15]) == ("exact", "8 tokens, exact")
    for other in (
        chat | {"model": "azure/gpt-4o"},
        chat | {"options": {"num_ctx": 99}},
        chat | {"response_format": {"json_schema": {"schema": SCHEMA}}},
        {"model": "gpt-4o", "input": "Hi"},
    ):
        assert cl.count(other).kind == "estimate"


class City(BaseModel):
    name: str


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        ("gpt-4o", {"response_format": {"json_schema": {"name": "c", "schema": SCHEMA}}}),
        ("gpt-5", {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}}),
        ("claude-opus-5", {"output_config": {"format": {"schema": SCHEMA}}}),
        ("gemini-2.0-flash", {"response_schema": SCHEMA}),
    ],
)
def test_an_output_schema_is_counted(model, asked):
    assert cl.count({"messages": [say("Hi")], **asked}, model).parts["tools"] > 200


def test_a_schema_may_be_a_pydantic_class():
    as_dict = {"json_schema": {"schema": City.model_json_schema()}}
    first, second = (cl.count({"input": "Hi", "response_format": f}) for f in (City, as_dict))
    assert first == second and first.parts["tools"] > 0


@pytest.mark.parametrize("model", MODELS)
def test_a_tool_costs_the_same_however_it_is_spelt(model):
    spellings = [
        NAMED | {"input_schema": SCHEMA},
        NAMED | {"inputSchema": SCHEMA},
        {"type": "function", "function": NAMED | {"parameters": SCHEMA}},
        {"functionDeclarations": [NAMED | {"parametersJsonSchema": SCHEMA}]},
    ]
    [usual] = {cl.count([], model, [tool]).parts["tools"] for tool in spellings}
    # OpenAI's Responses API frames its tools more briefly than Chat Completions does.
    flat = NAMED | {"type": "function", "parameters": SCHEMA}
    tokens = cl.count([], model, [flat]).parts["tools"]
    assert tokens > 200 and (tokens < usual if "gpt" in model else tokens == usual)
    namespace = {"type": "namespace", "name": "maps", "tools": [flat]}
    custom = {"type": "custom", "name": "sql", "format": {"definition": WORDS}}
    assert cl.count([], model, [namespace]).parts["tools"] > tokens
    assert cl.count([], model, [custom]).parts["tools"] > 200


def test_forcing_a_tool_changes_claudes_instructions():
    body = {"model": "claude-haiku-4-5", "messages": [say("Hi")], "tools": [NAMED]}
    assert cl.count(body | {"tool_choice": {"type": "auto"}}) == cl.count(body)
    assert cl.count(body | {"tool_choice": {"type": "any"}}).total >= cl.count(body).total + 92


def test_a_deferred_tool_costs_its_definition_once_it_is_loaded():
    tools = [NAMED | {"input_schema": SCHEMA, "defer_loading": True}]
    found = {"type": "tool_reference", "tool_name": "find"}
    messages = [
        say("Hi"),
        say([{"type": "tool_use", "id": "a", "name": "search", "input": {}}], "assistant"),
        say([{"type": "tool_result", "tool_use_id": "a", "content": [found]}]),
    ]
    before, after = (cl.count(messages[:n], "claude-opus-5", tools) for n in (2, 3))
    assert after.parts["tools"] - before.parts["tools"] > 200
    assert cl.fit(messages, 9999, "claude-opus-5", tools).tokens == after.total
    loaded = {"type": "additional_tools", "role": "developer", "tools": tools}
    assert cl.count([loaded], "gpt-5.4").total > 200 > cl.count([], "gpt-5.4", tools).total


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"previous_response_id": "resp_1"}, "previous_response_id"),
        ({"conversation": "conv_1"}, "stored conversation"),
        ({"prompt": {"id": "pmpt_1"}}, "stored prompt"),
        ({"cachedContent": "cachedContents/1"}, "cached content"),
        ({"mcp_servers": [{"name": "wiki"}]}, "MCP"),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "web_search"),
        ({"tools": [{"googleSearch": {}}]}, "googleSearch"),
        ({"model": "gpt-4o-search-preview"}, "searches"),
        ({"telepathy": True}, "telepathy"),
        ({"input": [say([{"type": "hologram"}])]}, "hologram"),
        ({"input": [say([{"type": "input_file", "file_id": "f"}])]}, "a file given by"),
        ({"input": [say([{"type": "input_image", "image_url": "https://a.test/b"}])]}, "an image"),
        ({"input": [say("Hi"), {"type": "reasoning", "id": "rs_1", "summary": []}]}, "reasoning"),
        ({"input": [say("Hi"), {"type": "item_reference", "id": "msg_1"}]}, "item_reference"),
    ],
)
def test_what_cannot_be_seen_is_named(more, named):
    counted = cl.count({"model": "gpt-5", "input": "Hi", **more})
    assert (counted.kind, counted.exact) == ("incomplete", False)
    assert named in counted.unseen[0] and named in counted.doubts[0] and named in repr(counted)


def test_a_built_in_tool_of_a_published_size_is_an_estimate():
    counted = cl.count([say("Hi")], "claude-opus-5", [{"type": "bash_20250124", "name": "bash"}])
    assert counted.kind == "estimate" and counted.parts["tools"] >= 286 + 325


def test_fit_says_when_what_it_kept_could_not_be_counted():
    by_id = say([{"type": "file", "file": {"file_id": "f"}}])
    messages = [say("Hi"), say("Yes?", "assistant"), by_id, say("Read.", "assistant"), say("So?")]
    [event] = cl.fit(messages, 9999).events
    assert (event.kind, event.indices) == ("incomplete", [2]) and "a file" in event.detail
    assert [event.kind for event in cl.fit(messages, 30, strategy="truncate").events] == ["drop"]


def turn(style):
    if style == "responses":
        call = {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}
        output = {"type": "function_call_output", "call_id": "a", "output": "ok"}
        return [say("Go"), {"type": "reasoning", "encrypted_content": SEAL}, call, output]
    if style == "gemini":
        call = {"functionCall": {"name": "f", "args": {}}, "thoughtSignature": SEAL}
        result = {"functionResponse": {"name": "f", "response": {}}}
        said = zip(["user", "model", "user"], [{"text": "Go"}, call, result], strict=True)
        return [{"role": role, "parts": [part]} for role, part in said]
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": SEAL}
    call = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
    return [say("Go"), say([thinking, call], "assistant"), say([result])]


@pytest.mark.parametrize(
    ("model", "style", "turns_read"),
    [
        ("gpt-5", "responses", 1),
        ("gpt-5.6-sol", "responses", 3),
        ("claude-sonnet-4-5", "anthropic", 1),
        ("claude-opus-4-6", "anthropic", 3),
        ("gemini-3-pro-preview", "gemini", 1),
        ("gemini-2.5-pro", "gemini", 1),
    ],
)
def test_only_the_thinking_that_is_read_again_counts_and_fit_agrees(model, style, turns_read):
    messages = turn(style) * 3
    counted = cl.count(messages, model)
    assert round(counted.parts["thinking"] / 2500) == turns_read
    assert cl.fit(messages, counted.total, model).events == []
    fitted = cl.fit(messages, counted.total - 1, model, strategy="truncate")
    assert fitted.tokens == cl.count(fitted.messages, model).total < counted.total


def test_a_request_may_ask_for_all_its_reasoning_to_be_read():
    body = {"model": "gpt-5", "input": turn("responses") * 3}
    all_turns = cl.count(body | {"reasoning": {"context": "all_turns"}})
    assert all_turns.parts["thinking"] == 3 * cl.count(body).parts["thinking"]


@pytest.mark.parametrize(
    "compaction",
    [
        say([{"type": "compaction", "content": "We agreed."}], "assistant"),
        {"type": "compaction", "encrypted_content": "QUJD" * 50},
    ],
)
def test_what_a_compaction_replaces_is_not_counted(compaction):
    messages = [say("Hi"), say(WORDS * 99, "assistant"), say("More"), compaction, say("So?")]
    counted = cl.count(messages)
    assert counted.kind == "estimate" and cl.fit(messages, 100).tokens == counted.total


@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [
        # The worked examples in OpenAI's guide to vision
        ("gpt-4o", (1024, 1024), "high", 765),
        ("gpt-4o", (2048, 4096), "high", 1105),
        ("gpt-4o", (4096, 8192), "low", 85),
        # What the providers counted for a picture of this size
        ("claude-sonnet-4-5", (597, 566), "", 470),
        ("gemini-2.0-flash", (540, 360), "", 1806),
        ("gemini-2.5-flash", (597, 566), "", 258),
    ],
)
def test_an_image_goes_by_its_size_and_detail(model, size, detail, tokens):
    block = screenshot(*size)
    block["image_url"]["detail"] = detail
    assert added(block, model) == tokens
    assert cl.count([say([block])], model).kind == "estimate"


@pytest.mark.parametrize("model", MODELS)
def test_a_pdf_goes_by_its_pages(model):
    one, many = (added(pdf(*[WORDS] * pages), model) for pages in (1, 50))
    assert 200 < one < 3000 and many == pytest.approx(50 * one, rel=0.02)


def test_sound_goes_by_its_length():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 16_000 * 5))
    data = base64.b64encode(file.getvalue()).decode()
    block = {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}
    assert (added(block, "gpt-4o-audio-preview"), added(block, "gemini-2.5-flash")) == (50, 160)


@pytest.mark.parametrize("media_type", ["image/png", "application/pdf", "audio/mpeg", "video/mp4"])
@pytest.mark.parametrize("data", ["QUJD" * 9, "JVBERi0xLjQK" * 9, "iVBORw0KGgoAAAAN", "é?", "A"])
def test_damaged_media_gets_a_doubt(media_type, data, capfd):
    part = {"inlineData": {"mimeType": media_type, "data": data}}
    [unseen] = cl.count({"contents": [{"parts": [part]}]}).unseen
    assert "cannot be read" in unseen and capfd.readouterr().err == ""


def test_a_schema_cannot_hold_up_a_count():
    def names(n):
        return {"properties": dict.fromkeys("abcd", {"$ref": f"#/$defs/{n}"})}  # noqa: RUF024

    branching = {"$defs": {str(n): names(n + 1) for n in range(40)}, **names(0)}
    assert cl.count([], "gpt-4o", [NAMED | {"parameters": branching}]).total < 200_000
    deep = {}
    for _ in range(5000):
        deep = {"properties": {"a": deep}}
    for model in MODELS:
        with pytest.raises(BadInput, match="nested too deeply"):
            cl.count([], model, [NAMED | {"parameters": deep}])


KEYS = st.sampled_from(
    "type name role content parts text tools function properties items $ref $defs enum anyOf "  # noqa: SIM905
    "required source data file format schema json_schema parameters mode inlineData".split()
)
VALUES = st.sampled_from([None, 0, True, "", "user", "file", "document", "namespace", "function"])
JUNK = st.recursive(
    VALUES,
    lambda held: st.lists(held, max_size=2) | st.dictionaries(KEYS, held, max_size=4),
    max_leaves=8,
)
PLACES = "input contents tools tool_choice response_format text system systemInstruction config"


@given(st.sampled_from(MODELS), st.sampled_from(PLACES.split()), JUNK)
def test_any_body_is_counted_or_refused_in_words(model, key, junk):
    bodies = [
        {"input": "Hi", key: junk},
        {"contents": "Hi", key: junk},
        {"input": [say(junk)], "tools": [NAMED | {"parameters": junk}]},
    ]
    for body in bodies:
        try:
            counted = cl.count(body, model)
        except BadInput:
            continue
        assert counted.total == sum(counted.parts.values()) >= 0


@pytest.mark.parametrize(
    ("style", "model", "is_quoted"),
    [
        ("chat", "gpt-4o", True),
        ("anthropic", "gpt-4o", True),  # as LangChain's and pydantic-ai's messages are seen
        ("responses", "gpt-4o", False),
        ("chat", "gpt-5", False),
    ],
)
def test_only_results_of_calls_made_together_are_quoted(style, model, is_quoted):
    text = 'a "line"\n\n' * 100
    plain, quoted = map(cl.tokenizer("o200k_base").count, (text, json.dumps(text)))
    alone, together = (
        cl.count(tool_exchange(style, ids, [text] * len(ids)), model).parts["tool_results"]
        for ids in (["a"], ["a", "b"])
    )
    assert plain < quoted and (alone, together) == (plain, 2 * (quoted if is_quoted else plain))
