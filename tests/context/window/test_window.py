"""What a window sends, turn after turn."""

import asyncio
import copy
import json
import logging
import re
from itertools import pairwise

import pytest
from arrays import FORMATS, conversations, has_broken_pair, is_user, must_stay, tool_exchange
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import agent_run, file_text, read_exchange, replay, turns

import contextlab as cl
from contextlab.errors import BadInput

BUDGET = 4000


def say(role, text):
    return {"role": role, "content": text}


def handles(fitted):
    return re.findall(r"handle (\d+[a-z]{3})", json.dumps(fitted.messages))


def kinds(fitted):
    return [event.kind for event in fitted.events]


@pytest.mark.parametrize("style", FORMATS)
def test_it_only_adds_between_cuts_and_keeps_what_the_user_said(style):
    run, window = agent_run(60, style), cl.Window(BUDGET)
    untouched = copy.deepcopy(run)
    sent = replay(window, run)
    assert run == untouched
    for last, now in pairwise(sent):
        assert (now.messages[: len(last.messages)] == last.messages) == (not now.events)
        assert cl.count(now.messages).total <= now.tokens <= BUDGET
        assert not has_broken_pair(now.messages)
    assert 5 <= len(window.cuts) <= len(sent) // 4
    assert all(message in sent[-1].messages for message in run if is_user(message))


def test_a_cut_reports_what_it_cost_the_cache(caplog):
    window, last = cl.Window(BUDGET), []
    for history in turns(agent_run(25, speaks_every=3)):
        fitted = window.fit(history)
        same = next(
            (n for n, (a, b) in enumerate(zip(last, fitted.messages, strict=False)) if a != b),
            len(last),
        )
        assert window.cached == (cl.count(last[:same]).total if last else 0)
        if fitted.events:
            cut, new = window.cuts[-1], cl.count(history[-2:]).total - cl.count([]).total
            assert (cut.at, cut.after) == (len(history), fitted.tokens)
            assert cut.before == cl.count(last).total + new > BUDGET > 1.5 * cut.after
            assert cut.rewritten == cut.after - window.cached - new
            assert f"{cut.rewritten:,} again" in repr(fitted) and kinds(fitted)[0] == "cut"
        last = fitted.messages
    assert [record.levelno for record in caplog.records] == [logging.WARNING] * len(window.cuts)


def test_tool_output_goes_before_any_message_does():
    run = [say("user", "Go.")]
    for number in range(5):
        run += read_exchange(number, file_text(number, 140))
    fitted = cl.Window(10_000).fit(run)
    assert kinds(fitted) == ["cut", "clear"]
    assert [at for at in fitted.origins if at is not None] == list(range(len(run)))


@pytest.mark.parametrize("style", FORMATS)
def test_a_long_argument_is_cleared_and_comes_back(style):
    call, *rest = tool_exchange(style, ["a"], ["Saved."])
    written = json.dumps(call).replace('\\"shelf\\": 1', "STRING").replace('"shelf": 1', "OBJECT")
    given = json.dumps({"path": "a.py", "text": file_text(1, 300)})[1:-1]
    call = json.loads(written.replace("STRING", json.dumps(given)[1:-1]).replace("OBJECT", given))
    window = cl.Window(2000)
    fitted = window.fit([say("user", "Go."), call, *rest])
    assert "a.py" in json.dumps(fitted.messages[-2]) and "value_1_9" not in str(fitted.messages[-2])
    assert window.recall(handles(fitted)[0]) == file_text(1, 300)


def test_every_handle_brings_back_its_text_even_after_a_restart():
    run, window, later = agent_run(40), cl.Window(BUDGET), cl.Window(BUDGET)
    shown = {handle for fitted in replay(window, run) for handle in handles(fitted)}
    later.fit(run)
    assert len(shown) > 20
    for handle in shown:
        assert window.recall(handle) == later.recall(handle) == run[int(handle[:-3])]["content"]
    assert window.recall("value_3_17") == file_text(3)
    for wrong in ("2zzz", "", "99999abc", None, "no such words"):
        assert window.recall(wrong).startswith("Nothing")


def test_a_result_larger_than_the_budget_is_clipped_and_can_be_read_in_parts():
    rows = json.dumps([{"id": f"row_{n}", "size": n} for n in range(2000)])
    window = cl.Window(BUDGET)
    fitted = window.fit([say("user", "Go."), *read_exchange(0, rows)])
    shown = json.loads(fitted.messages[-1]["content"])
    assert (shown[0]["size"], shown[-1]["size"], kinds(fitted)) == (0, 1999, ["cut", "clip"])
    [handle] = handles(fitted)
    parts = int(re.match(r"\[part 1 of (\d+)\]", window.recall(handle, 1))[1])
    texts = [window.recall(handle, part + 1).partition("\n")[2] for part in range(parts)]
    assert "".join(texts) == rows == window.recall(handle)
    assert max(map(cl.tokenizer("gpt-4o").count, texts)) < BUDGET / 3
    assert window.recall(handle, parts + 1).startswith("There is no part")


def test_names_and_short_results_outlive_their_messages():
    run = agent_run(40)
    run[3:3] = read_exchange(900, "The door code is 4821.")
    run[1:1] = [
        *read_exchange(901, f"{file_text(901, 200)}\nticket ZX-90417"),
        say("assistant", "ZX-90417!"),
    ]
    fitted = replay(cl.Window(2 * BUDGET), run)[-1]
    [note] = [m for m, at in zip(fitted.messages, fitted.origins, strict=True) if at is None]
    assert "ZX-90417" in note["content"] and "The door code is 4821." in note["content"]


def test_a_file_in_use_outlasts_newer_output_that_nothing_quotes():
    run = [say("user", "Go."), *read_exchange(0)]
    for number in range(1, 40):
        run += tool_exchange("chat", [f"log{number}"], [file_text(1000 + number)])
        if number % 4 == 0:
            run += read_exchange(0, "Edited.")
    assert run[2] in replay(cl.Window(2 * BUDGET), run)[-1].messages


def test_the_users_words_go_last_and_never_silently():
    run = [say("user", "Go.")]
    for number in range(40):
        run += [
            *read_exchange(number),
            say("assistant", "And?"),
            say("user", f"{number} " + "word " * 150),
        ]
    window, reported = cl.Window(BUDGET), set()
    for history in turns(run):
        fitted = window.fit(history)
        for event in fitted.events:
            if "user's own words" in event.detail:
                reported.update(event.indices)
                assert not any(m in run for m in fitted.messages[:-2] if m["role"] == "tool")
        missing = {at for at, m in enumerate(history) if is_user(m)}.difference(fitted.origins)
        assert missing == reported
    gone = re.search(r"by handle: (\w+)", str(fitted.messages))[1]
    assert window.recall(gone) == run[int(gone[:-3])]["content"] and int(gone[:-3]) in reported


def test_a_yes_keeps_its_question_beside_it():
    run = [*agent_run(6, speaks_every=99), say("assistant", "Shall I? " * 300), say("user", "Yes.")]
    assert cl.Window(3000).fit(run).messages[-2:] == run[-2:]


def test_pins_may_come_before_their_messages():
    run = agent_run(40)
    fitted = replay(cl.Window(BUDGET, pinned=[2, dict(run[6])]), run)[-1]
    assert all(run[at] in fitted.messages for at in (1, 2, 5, 6))


def test_what_cannot_fit_is_refused_and_the_window_goes_on():
    run, window = agent_run(15), cl.Window(BUDGET)
    replay(window, run)
    with pytest.raises(cl.ContextOverflow, match=f"Shorten message {len(run)} ") as refused:
        window.fit([*run, say("user", "word " * 5000)])
    assert refused.value.budget == BUDGET < refused.value.needed
    assert window.fit([*run, say("user", "word")]).messages[-1]["content"] == "word"


@pytest.mark.parametrize("history", [[], [say("system", "word " * 500)]])
def test_tools_that_overflow_are_refused_before_anything_is_said(history):
    window = cl.Window(100, tools=[{"name": "find", "description": "word " * 300}])
    with pytest.raises(cl.ContextOverflow):
        window.fit(history)


def test_tools_and_the_system_prompt_are_counted_as_they_change():
    window, history = cl.Window(BUDGET, system="Be brief."), [say("user", "Go.")]
    assert window.fit(history).tokens == cl.count(history, system="Be brief.").total
    tools, window.system = [window.tool], "Be very brief indeed."
    assert window.fit(history).tokens == cl.count(history, tools=tools, system=window.system).total
    assert window.cached == 0


@pytest.mark.parametrize(
    "bad",
    ["Hello", {"role": "user"}, None, [3], [{"role": "robot"}], [say("user", [{"toolUse": {}}])]],
)
def test_bad_input_is_refused_and_changes_nothing(bad):
    run, window = agent_run(15), cl.Window(BUDGET)
    before = replay(window, run)[-1]
    for history in (bad, run + bad if isinstance(bad, list) else bad):
        with pytest.raises(BadInput):
            window.fit(history)
    assert window.fit(run).messages == before.messages


@settings(max_examples=150)
@given(conversations(), st.floats(0.3, 1), st.sampled_from(["gpt-4o", "gemini-2.5-flash"]))
def test_any_run_gives_valid_requests_or_a_refusal(run, share, model):
    budget = int(cl.count(run, model).total * share)
    window = cl.Window(budget, model)
    for history in turns(run):
        if not any(map(is_user, history)):
            continue
        try:
            fitted = window.fit(history)
        except cl.ContextOverflow as overflow:
            assert overflow.needed > overflow.budget == budget
            continue
        assert cl.count(fitted.messages, model).total <= fitted.tokens <= budget
        assert not has_broken_pair(fitted.messages)
        assert must_stay(history) <= set(fitted.origins)
        assert fitted.origins[-1] == len(history) - 1


def test_roles_alternate_for_a_template_that_wants_it():
    run = [
        say(("user", "assistant")[n % 2], f"{n} " + "word " * (9, 200)[n % 2]) for n in range(61)
    ]
    for fitted in replay(cl.Window(BUDGET, "gemini-2.5-flash"), run):
        assert all(a["role"] != b["role"] for a, b in pairwise(fitted.messages))
        assert fitted.tokens <= BUDGET


class Writer:
    def __init__(self, fails=()):
        self.read, self.fails = [], fails

    def __call__(self, text):
        self.read.append(text)
        if len(self.read) in self.fails:
            raise TimeoutError("no reply")
        return f"Summary number {len(self.read)}."


def test_a_summary_is_written_once_for_each_cut_and_builds_on_the_last():
    window = cl.Window(BUDGET, summariser=(writer := Writer()))
    fitted = replay(window, agent_run(40))[-1]
    assert len(writer.read) == len(window.cuts) > 3
    assert all(f"Summary number {n}." in text for n, text in enumerate(writer.read[1:], 1))
    assert [file_text(0) in text for text in writer.read].count(True) == 1
    assert str(fitted.messages).count("Summary number") == 1


def test_what_a_summariser_failed_on_is_given_to_it_again():
    sent = replay(cl.Window(BUDGET, summariser=(writer := Writer(fails=[1]))), agent_run(20))
    assert "summary_failed" in next(kinds(fitted) for fitted in sent if fitted.events)
    assert writer.read[1].startswith(writer.read[0])


def test_afit_awaits_a_summariser_and_fit_says_to_use_it():
    async def summarise(text):
        await asyncio.sleep(0)
        return "All read."

    run = agent_run(15)
    assert "All read." in str(
        asyncio.run(cl.Window(BUDGET, summariser=summarise).afit(run)).messages
    )
    assert "afit" in repr(cl.Window(BUDGET, summariser=summarise).fit(run))


def test_geminis_objects_come_back_as_geminis():
    from google.genai import types

    tools = [types.Tool(function_declarations=[{"name": "read"}])]
    window = cl.Window(BUDGET, "gemini-2.5-flash", tools)
    assert types.Tool(**window.tool).function_declarations[0].name == "recall"
    history, shown = [types.Content(role="user", parts=[types.Part(text="Go.")])], set()
    for number in range(12):
        call = types.Part.from_function_call(name="read", args={"path": f"{number}.py"})
        result = types.Part.from_function_response(
            name="read", response={"text": file_text(number)}
        )
        history += [
            types.Content(role="model", parts=[call]),
            types.Content(role="user", parts=[result]),
        ]
        sent = window.fit(history).messages
        dumps = [types.Content(**message.model_dump()).model_dump_json() for message in sent]
        shown.update(re.findall(r"cleared, handle (\w+)", "".join(dumps)))
        assert cl.count(sent, "gemini-2.5-flash", tools).total <= BUDGET
    assert shown and all("compute(" in window.recall(handle) for handle in shown)
