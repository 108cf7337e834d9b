"""Lesson 5: the agent's weights, the marked prompt, the cookbook's figures and the budget bar."""

import json

import nbformat
import pytest
import tiktoken
from knobs import NO_RECORDING, turn

import contextlab as cl
from contextlab import names
from contextlab.context.exchanges import problems
from contextlab.context.weigh import weigh_folder
from contextlab.errors import BadInput
from contextlab.files import COURSE
from contextlab.teaching import agent
from contextlab.teaching.prompt import runs
from contextlab.views.budget import BudgetBar

NOTEBOOK = "notebooks/05_the_whole_request.ipynb"


@pytest.mark.parametrize("step", [1, 2, 100])
def test_the_scales_agree_with_counting_the_real_request(step):
    scales = agent.Scales(names.meter("gpt-4o"))
    chosen = list(scales.choices)[::step]
    messages = [{"role": "system", "content": t} for n, t in agent.texts().items() if n in chosen]
    messages += [{"role": "user", "content": "Why?"}, *agent.file_read(1), *agent.file_read(2)]
    messages += agent.log_read(1)
    tools = [tool for name, box in agent.toolboxes().items() if name in chosen for tool in box]
    assert problems(messages) == []
    weighed = sum(scales.parts(chosen, files=2, logs=1).values()) + scales.ask("Why?").tokens
    assert weighed == cl.count(messages, tools=tools).total


def test_the_prediction_describes_the_agent_truly():
    tools = [tool for box in agent.toolboxes().values() for tool in box]
    assert len({tool["function"]["name"] for tool in tools}) == 75
    prose = sum(map(cl.tokenizer("gpt-4o").count, agent.texts().values()))
    assert prose < 3000 and cl.count([], tools=tools).total // prose == 4


def test_a_pasted_request_is_counted_as_one_and_damage_is_named():
    scales, path = agent.Scales(names.meter("gpt-4o")), agent.FOLDER / "request.json"
    [request], text = cl.load(path), path.read_text(encoding="utf-8")
    assert scales.ask(text).tokens == cl.count(request.messages, tools=request.tools).total
    assert "stops short" in scales.ask(text[:-20]).read_as
    body = json.loads(text) | {"response_format": {"json_schema": {"schema": {"type": "string"}}}}
    assert scales.ask(json.dumps(body)).tokens == cl.count(body).total > scales.ask(text).tokens
    assert "previous_response_id" in scales.ask(json.dumps(body | {"previous_response_id": "r"}))[1]


@pytest.mark.parametrize("text", ["[urgent] why?", "{name} is empty", '{"total": 13} is wrong'])
def test_a_question_that_begins_with_a_bracket_is_a_question(text):
    asked = agent.Scales(names.meter("gpt-4o")).ask(text)
    tokens = cl.count([{"role": "user", "content": text}]).total
    assert asked == (tokens, "one message, with its markers")


def test_a_mistyped_folder_has_no_weight(tmp_path):
    with pytest.raises(BadInput, match="does not exist"):
        weigh_folder(tmp_path / "mistyped", len)
    with pytest.raises(BadInput, match="is a file"):
        weigh_folder(agent.FOLDER / "request.json", len)


def test_a_picture_needs_pixels():
    with pytest.raises(BadInput, match="no pixels"):
        agent.screenshot(0, 800)


def test_the_callers_tokens_are_told_from_the_templates():
    tokens = cl.tokenizer("o200k").tokens("<a>\nGrüß 🫠\n<b>\nWhy\n<a>\nWhy\n<b>")
    found = runs(tokens, [" Grüß 🫠", "Why", "absent", "Why"])
    own = [b"".join(token.data for token in run).decode() for mine, run in found if mine]
    assert own == ["Grüß 🫠", "Why", "Why"]
    assert [token for _, run in found for token in run] == tokens


def test_the_cookbook_table_is_what_the_lessons_shortcut_gives(shared_data):
    cookbook = json.loads((shared_data / "reference" / "cookbook.json").read_bytes())
    cells = [cell.source for cell in nbformat.read(COURSE / NOTEBOOK, 4).cells]
    [shortcut] = [source for source in cells if source.startswith("def shortcut")]
    [table] = [source for source in cells if source.startswith("cookbook =")]
    for name in ("chat", "tools"):
        for model in ("gpt-4", "gpt-4o"):
            cl.tokenizer(model)  # Loads the shipped vocabulary, so that tiktoken fetches nothing.
            space = {"o200k": tiktoken.encoding_for_model(model), "chat": []}
            exec(shortcut, space)
            guessed = space["shortcut"](cookbook[name]["messages"])
            assert f'"{model}", {cookbook[name]["expected"][model]}, {guessed})' in table


def test_the_bar_tells_a_long_reply_from_a_long_request():
    view = BudgetBar("Why?")
    assert "It fits" in view.drawing.value
    assert '<th class="cl-number">of the window' in view.drawing.value
    view.files.value, view.logs.value = 13, 2
    assert "its reply does not" in view.drawing.value
    view.files.value = 14
    over = sum(view._weigh()[0].values()) - view.reply.value - view.window.value
    assert f"by {over:,} even with no reply" in view.drawing.value
    view.text.value = "x" * (agent.MAX_CHARACTERS + 1)
    assert "contextlab inspect" in view.drawing.value


def test_each_box_says_what_it_saves():
    view = BudgetBar("Why?")
    for box in view.boxes[:-1]:  # The last takes the framing of the tools with it.
        before = sum(view._weigh()[0].values())
        box.value = False
        assert box.description.endswith(f"({before - sum(view._weigh()[0].values()):,})")


def test_a_pasted_request_is_counted_for_the_model_that_it_names():
    body = json.loads((agent.FOLDER / "request.json").read_bytes()) | {"model": "claude-haiku-4-5"}
    asked = agent.Scales(names.meter("gpt-4o")).ask(json.dumps(body))
    assert asked.tokens == cl.count(body).total > cl.count(body, "gpt-4o").total
    assert "a request for claude-haiku-4-5" in asked.read_as


def test_the_knobs_turn():
    changes = {
        "5820.": "77.",
        "Is my parcel late?": "Where is it?",
        "Good morning!": "Hello",
        "Why does this total end in 13?": "<|endoftext|>",
        'my_request = agent.FOLDER / "request.json"': 'my_request = "mistyped.json"',
        "my_folder = agent.FOLDER": 'my_folder = "mistyped"',
        "124_000": "1000",
        "1280, 800": "9000, 20",
        "with_loaded(3)": "with_loaded(300)",
    }
    [run] = turn("05_the_whole_request", changes)
    assert NO_RECORDING in run.shown_by("greeting =")
    assert "mistyped does not exist" in run.shown_by("my_folder =")
    assert "0 tokens" not in run.shown_by("my_folder =")
    assert "The vendor would be asked" in run.text


@pytest.mark.browser
def test_the_budget_bar_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    view = open_notebook(NOTEBOOK).run_all().view("BudgetBar")
    expect(view).to_contain_text("It fits")
    reply = view.locator(".cl-amount", has_text="Thinking and reply").get_by_role("textbox")
    reply.fill("4,321")
    reply.press("Enter")
    expect(view.get_by_role("row", name="thinking and reply")).to_contain_text("4,321")
    view.get_by_label("Window").select_option(label="8,192")
    expect(view).to_contain_text("the request does not fit")
    for name in agent.toolboxes():
        view.get_by_label(name).press("Space")
    expect(view).to_contain_text("It fits")
    view.get_by_label("Your message").fill('[{"role": "<script>alert(1)</script>"}]')
    expect(view.locator(".cl-faint").first).to_contain_text("<script>alert(1)</script>")
    assert view.locator("script").count() == 0
