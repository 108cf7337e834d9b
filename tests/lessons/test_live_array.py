"""The live array, driven through its controls with no browser."""

import json
import threading
from collections.abc import Iterator
from copy import deepcopy
from html import unescape

import pytest
from arrays import FORMATS, has_broken_pair, tool_exchange
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

import contextlab as cl
from contextlab import names
from contextlab.context.load.conversations import Conversation
from contextlab.errors import BadInput
from contextlab.files import DATA
from contextlab.teaching.facts import fates_of
from contextlab.teaching.making_room import CHOICES, make_room
from contextlab.teaching.request import Request
from contextlab.views.array import LiveArray
from contextlab.views.array_import import MAX_MESSAGES

[MIGRATION] = cl.load(DATA / "conversations/migration.json")
METER = names.meter("gpt-4o")
TRANSCRIPTS = [
    "anthropic_parallel_tools.json",
    "anthropic_thinking_tool.json",
    "chatgpt_export_conversations.json",
    "ollama_chat_tools.json",
    "openai_chat_tau_airline.jsonl",
    "openai_responses_reasoning_tools.json",
    "sharegpt_glaive_toolcall.json",
]


def user(text):
    return {"role": "user", "content": text}


CLAUDE = {
    "model": "claude-haiku-4-5",
    "max_tokens": 500,
    "temperature": 0.2,
    "system": [{"type": "text", "text": "Refunds stop at 12.50 euros."}],
    "tools": [{"name": "stock", "description": "Counts bolts", "input_schema": {"type": "object"}}],
    "tool_choice": {"type": "any"},
    "messages": [
        user("Count them."),
        *tool_exchange("anthropic", ["a", "b"], ["bolt " * 300, "nut " * 300]),
        *tool_exchange("anthropic", ["c"], ["12"]),
    ],
}
GEMINI = {
    "systemInstruction": {"parts": [{"text": "Be brief."}]},
    "generationConfig": {"maxOutputTokens": 100, "responseSchema": {"type": "string"}},
    "contents": [
        {"role": role, "parts": [{"text": f"{role} says " * 60}]}
        for role in ["user", "model"] * 3 + ["user"]
    ],
}


def loaded(body):
    array = LiveArray(MIGRATION, 1000)
    array.importer.read(body if isinstance(body, bytes) else json.dumps(body).encode(), "mine.json")
    return array


def shown(widget):
    return BeautifulSoup(widget.value, "html.parser").get_text()


def offers(array):
    """What the buttons would copy: the fitted request, its Python, and the whole request."""
    array.sections.selected_index = 2
    held = array.taken.value.split("<template>")[1:]
    return [unescape(text.partition("</template>")[0]) for text in held]


def check_each_strategy(array, folder):
    """Whatever is sent fits, is counted as `cl.count` counts it, and is what its Python makes."""
    model, budget, trimmed = array.settings.counted_as, array.settings.budget, 0
    for choice in CHOICES:
        array.choice.value = choice
        if array.fitted():
            fitted, python, whole = offers(array)
            (folder / "request.json").write_text(whole, encoding="utf-8")
            exec(python, space := {})
            assert space["request"] == json.loads(fitted)
            total, sent = (cl.count(json.loads(text), model).total for text in (whole, fitted))
            assert f"{total:,} tokens in the request{sent:,} sent" in shown(array.drawing)
            assert sent <= budget
            trimmed += sent < total
    return trimmed


def check_with_the_sdk(body, name):
    """The vendor's own types take the request, and know each of its keys."""
    if name.startswith("anthropic"):
        from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Params
    elif "responses" in name:
        from openai.types.responses.response_create_params import (
            ResponseCreateParamsNonStreaming as Params,
        )
    else:
        from openai.types.chat.completion_create_params import (
            CompletionCreateParamsNonStreaming as Params,
        )
    adapter = TypeAdapter(Params)
    assert drained(adapter.validate_python(body)).keys() == body.keys()


def drained(value):
    """pydantic checks a list only as it is read."""
    if isinstance(value, dict):
        return {key: drained(held) for key, held in value.items()}
    return list(map(drained, value)) if isinstance(value, list | Iterator) else value


@pytest.mark.parametrize(
    ("choice", "window", "tokens", "problems"),
    [
        ("drop oldest", 1000, 900, ["it does not start with a user turn"]),
        (
            "drop oldest",
            1100,
            1080,
            ["it does not start with a user turn", "message 3 is a tool result without its call"],
        ),
        ("truncate", 1000, 940, []),
        ("refuse", 1150, 1150, []),
    ],
)
def test_each_choice_on_the_array(choice, window, tokens, problems):
    outcome = make_room(Request.of(MIGRATION), window, choice, METER)
    assert outcome.sent.tokens == cl.count(outcome.messages).total == tokens
    assert outcome.problems == problems


def test_a_row_and_a_refusal_give_one_size():
    array = LiveArray(Conversation([{"role": "system", "content": "Rule. " * 50}, user("Hi")]), 50)
    size = shown(array.editor.rows[0].label).split()[2]
    assert f"message 0 ({size} tokens)" in shown(array.drawing)


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_real_conversations(shared_data, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = shared_data / "transcripts" / name
    array, first = loaded(path.read_bytes()), cl.load(path)[0]
    model = first.model or "gpt-4o"
    total = cl.count(first).total
    assert shown(array.drawing).startswith(f"{total:,} tokens in the request")
    assert f"Counted for {model} " in shown(array.drawing)
    assert "Valid. It fits" in shown(array.drawing)
    if first.model and first.body:
        sent = json.loads(offers(array)[0])
        assert {key: sent[key] for key in first.body} == first.body
    if not name.startswith("ollama"):
        check_with_the_sdk(json.loads(offers(array)[0]), name)
    check_each_strategy(array, tmp_path)
    array.settings.squeeze.click()
    check_each_strategy(array, tmp_path)


@pytest.mark.parametrize(
    "body", [CLAUDE, GEMINI, MIGRATION.messages], ids=["claude", "gemini", "list"]
)
def test_the_python_makes_what_is_sent(body, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    array = loaded(body)
    array.editor.rows[0].fields[0].text.value = 'Half an emoji: \ud83d, and "</template>"'
    array.editor.rows[0].pin.value = True
    array.settings.squeeze.click()
    assert check_each_strategy(array, tmp_path) >= 4


def test_an_export_becomes_a_request_that_openai_takes():
    turns = [("human", "Stock?"), ("function_call", '{"name": "stock"}'), ("observation", "12")]
    export = {
        "conversations": [{"from": speaker, "value": text} for speaker, text in turns],
        "tools": '[{"name": "stock", "parameters": {"type": "object"}}]',
        "system": "Be brief.",
    }
    sent = json.loads(offers(loaded([export]))[0])
    assert sent.keys() == {"model", "messages", "tools"}
    system, _, call, result = sent["messages"]
    assert system == {"role": "system", "content": "Be brief."}
    assert call["tool_calls"][0]["id"] == result["tool_call_id"]
    assert sent["tools"][0]["function"]["name"] == "stock"


def test_it_counts_for_the_files_model_and_window_until_they_are_changed():
    array = loaded(CLAUDE)
    chosen = array.settings
    assert (chosen.model.value, chosen.window.value, chosen.reply.value) == (
        CLAUDE["model"],
        200_000,
        500,
    )
    assert shown(array.drawing).startswith(f"{cl.count(CLAUDE).total:,} tokens")
    chosen.model.value = "gpt-4o"
    assert shown(array.drawing).startswith(f"{cl.count(CLAUDE, 'gpt-4o').total:,} tokens")
    assert chosen.window.value == 128_000
    chosen.window.box.value, chosen.reply.box.value = "8,192", "1k"
    assert "7,192 in the budget" in shown(array.drawing)
    assert json.loads(offers(array)[0]) == CLAUDE | {"model": "gpt-4o", "max_tokens": 1000}
    chosen.model.value = "mystery"
    assert "Counted for gpt-4o" in shown(array.drawing) and "mystery" in chosen.refusal.value
    chosen.reply.value = 9000
    assert "leave nothing of a window of 8,192" in shown(array.drawing)
    assert array.fitted() is None


def test_ollama_is_told_the_window():
    array = loaded({"model": "mine:1b", "messages": [user("Hi")], "options": {"num_ctx": 2048}})
    assert array.settings.window.value == 2048
    array.settings.window.value = 8192
    assert json.loads(offers(array)[0])["options"] == {"num_ctx": 8192}


def test_the_system_prompt_and_the_tools_have_rows_and_hold_facts():
    array = loaded(CLAUDE)
    array.facts.value = "12.50\ncounts bolts"
    assert "kept: 12.50✓ kept: counts bolts" in shown(array.drawing)
    system, tools = (array.editor.outside[name] for name in ("system", "tools"))
    system.fields[0].text.value = "No refunds."
    assert array.request().body["system"] == [{"type": "text", "text": "No refunds."}]
    assert "never there: 12.50" in shown(array.drawing)
    assert f"{cl.count(CLAUDE).parts['tools']:,} tokens" in shown(tools.label)
    tools.delete.click()
    assert not {"tools", "tool_choice"} & array.request().body.keys()


@pytest.mark.parametrize("style", FORMATS)
def test_every_call_and_result_can_be_edited_and_the_original_is_not_touched(style):
    messages = [user("Go"), *tool_exchange(style, ["a", "b"], ["bolts", "nuts"])]
    before, array = deepcopy(messages), LiveArray(Conversation(messages))
    new = {"call": "count", "arguments": '{"shelf": 77}', "result": "none left"}
    for field in (field for row in array.editor.rows for field in row.fields):
        field.text.value = new.get(field.text.description, field.text.value)
    sent = json.dumps(array.fitted().messages)
    assert [sent.count(word) for word in ('"count"', "77", "none left")] == [2, 2, 2]
    assert "bolts" not in sent and "nuts" not in sent and '": 2' not in sent
    assert messages == before and not has_broken_pair(array.fitted().messages)


def test_arguments_that_are_not_json_yet_are_not_sent():
    array = loaded(CLAUDE)
    field = next(f for f in array.editor.rows[1].fields if f.text.description == "arguments")
    field.text.value = '{"shelf": '
    assert "Not a JSON object" in field.remark.value and array.request().body == CLAUDE


def test_a_tool_that_cannot_be_counted_is_named_and_can_be_undone():
    array = loaded(CLAUDE)
    array.editor.outside["tools"].fields[0].text.value = "[5]"
    assert "must be a dict" in shown(array.drawing)
    array.editor.undo.click()
    assert "Valid" in shown(array.drawing)


@pytest.mark.parametrize(
    ("fact", "text", "is_there"),
    [
        ("12.50", "rows 12, 50", False),
        ("12.50", "it costs €12.50.", True),
        ("1.5", "15", False),
        ("1.5", "11.5 or 1.55 or 1.5.2 or 2.1.5", False),
        ("15", "1.15 or 15.5 or 15,000 or 150", False),
        ("500", "1,500", False),
        ("20", "[10,20,30]", True),
        ("cat", "category", False),
        ("Half Even", "half\n even", True),
        ("DECIMAL(10,2)", "was decimal(10,2).", True),
        ("C++", "C", False),
        ("two places|2 places", "2 places", True),
        ("7731", "订单7731号", True),
        ("订单", "我的订单号", True),
        ("Café", '{"note": "to\\nCaf\\u00e9"}', True),
        ("|", "anything", False),
    ],
)
def test_a_fact_matches_as_written(fact, text, is_there):
    said = [user(text)]
    assert fates_of([fact], said, said) == {fact: "kept" if is_there else "never there"}
    assert fates_of([fact], said, []) == {fact: "lost" if is_there else "never there"}


def test_an_instruction_added_early_is_lost_once_the_user_has_said_more():
    array = LiveArray(MIGRATION, 1000, ["French"])
    array.choice.value = "truncate"
    array.editor.rows[1].add.click()
    array.editor.rows[2].fields[0].text.value = "Answer in French"
    assert "kept: French" in shown(array.drawing)
    array.editor.add(9)
    array.editor.rows[9].fields[0].text.value = "Be brief"
    assert "lost: French" in shown(array.drawing)


def test_a_message_between_a_call_and_its_result_is_not_valid():
    array = LiveArray(MIGRATION, 2000)
    array.editor.rows[2].add.click()
    assert "message 3 stands between a tool call and its result" in shown(array.drawing)


def test_what_anthropic_would_refuse_is_not_called_valid():
    array = loaded(CLAUDE | {"thinking": {"type": "enabled", "budget_tokens": 400}})
    assert array.outcome.problems == []
    array.editor.add(1)
    array.settings.reply.value = 400
    assert array.outcome.problems == [
        "message 1 is empty",
        "Anthropic wants more than 400 tokens kept for this reply",
    ]


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "delete", "pin", "type", "load"]), st.integers(0, 9))
    )
)
def test_any_changes_can_be_undone(changes):
    array = LiveArray(MIGRATION, 1000, ["FLOAT"])
    before = array.request(), array.drawing.value
    for change, at in changes[:8]:
        row = array.editor.rows[at % max(min(len(array.request().messages), 10), 1)]
        if change == "load":
            array.importer.read(json.dumps(CLAUDE).encode(), "mine.json")
        elif change == "type":
            row.fields[0].text.value += "!"
        elif change == "pin":
            row.pin.value = not row.pin.value
        else:
            getattr(row, change).click()
    while not array.editor.undo.disabled:
        array.editor.undo.click()
    assert (array.request(), array.drawing.value) == before


def test_with_every_message_deleted_nothing_is_valid():
    array = LiveArray(Conversation([user("Hi")]))
    array.editor.rows[0].delete.click()
    assert "Valid" not in shown(array.drawing)
    array.editor.add(0)
    assert array.request().messages == [user("")]


def test_pins_follow_their_messages_and_edits_reach_the_right_page():
    array = LiveArray(Conversation([user(f"number {n}") for n in range(1000)]), 500)
    editor = array.editor
    editor.page.value = 50
    editor.rows[3].pin.value = True
    editor.rows[1].delete.click()
    editor.rows[0].fields[0].text.value = "edited"
    editor.rows[0].add.click()
    texts = [message["content"] for message in editor.request.messages]
    assert [texts[at] for at in editor.request.pinned] == ["number 493"]
    assert texts[489:493] == ["number 489", "edited", "", "number 492"]


def test_what_cannot_be_loaded_leaves_the_array_as_it_was():
    for body, said in [
        ([user("x")] * (MAX_MESSAGES + 1), "takes 20,000"),
        (b"", "no conversation"),
    ]:
        array = loaded(body)
        assert said in shown(array.importer.status)
        assert array.request().messages == MIGRATION.messages
    with pytest.raises(BadInput, match="one conversation"):
        LiveArray([MIGRATION])


@pytest.mark.live
def test_a_live_summary_is_written_off_the_widgets_thread(gemma, monkeypatch):
    release, send = threading.Event(), cl.Chat.send
    monkeypatch.setattr(cl.Chat, "send", lambda *call: release.wait(60) and send(*call))
    array = LiveArray(MIGRATION, 1000, chat=cl.Chat(gemma, 4096, 16))
    array.choice.value = "summarise"
    assert "writing the summary" in array.drawing.value
    array.choice.value = "truncate"
    assert array.outcome.sent.tokens == 940
    release.set()
    array.worker.join()
    array.choice.value = "summarise"
    array.worker.join()
    # This base model may say nothing at all, which must show as the summariser's failure.
    assert "cl-live" in array.drawing.value or "summariser failed" in array.drawing.value


def test_a_clipped_row_shows_what_is_sent_of_it():
    array = LiveArray(MIGRATION, 1000)
    array.choice.value = "clip"
    left = [shown(row.left) for row in array.editor.rows]
    assert [at for at, text in enumerate(left) if text] == [5, 7]
    assert left[7].endswith(array.fitted().messages[7]["content"])
    array.choice.value = "truncate"
    assert not any(row.left.value for row in array.editor.rows)


def test_a_refusal_says_what_the_strategy_may_touch():
    array = LiveArray(MIGRATION, 100)
    for choice, meaning in CHOICES.items():
        array.choice.value = choice
        assert meaning in shown(array.drawing)


def test_tightening_stops_where_a_strategy_can_still_make_room():
    messages = [user("word " * 500), {"role": "assistant", "content": "word " * 50}, user("Why?")]
    array = loaded({"messages": messages})
    array.settings.squeeze.click()
    assert array.fitted() is None
    array.choice.value = "truncate"
    assert array.fitted().messages == messages[::2]


def test_a_fault_of_parallel_results_is_named_once():
    array = loaded(CLAUDE)
    array.editor.delete(1)
    assert array.outcome.problems == ["message 1 is a tool result without its call"]


def test_the_bars_of_a_long_array_keep_one_order():
    turns = [user("Go."), {"role": "assistant", "content": "word " * 300}]
    turns += [m for n in range(60) for m in tool_exchange("openai", [f"c{n}"], ["12"])]
    array = loaded({"messages": [*turns, {"role": "assistant", "content": "Done."}]})
    array.settings.squeeze.click()
    array.choice.value = "truncate"
    before, after = (
        [span["title"].split(":")[0] for span in bar.select("span")]
        for bar in BeautifulSoup(array.drawing.value, "html.parser").select(".cl-bar")
    )
    assert before == after
