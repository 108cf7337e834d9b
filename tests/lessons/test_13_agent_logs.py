"""Lesson 13's figures, its timeline, and the run that lab 13 asks about."""

import json
import re
from dataclasses import replace
from random import Random

import pytest
from agent_rows import Claude, saved
from knobs import turn
from lab.shelf import find
from playwright.sync_api import expect

from contextlab.authoring.log_figures import write_figures
from contextlab.files import read_text
from contextlab.teaching import agent_logs
from contextlab.teaching.made_up_logs import made_up_calls
from contextlab.views.timeline import Timeline

LARGE = "agent_logs/claude-code/ae4a77f8-aedd-4bc1-888f-c94edc91af04.jsonl"


def test_the_shipped_figures_are_what_the_command_makes(shared_data, tmp_path):
    write_figures(shared_data / LARGE, tmp_path)
    assert read_text(tmp_path / "rows.jsonl") == read_text(agent_logs.FOLDER / "rows.jsonl")
    made, shipped = json.loads(read_text(tmp_path / "report.json")), agent_logs.report()
    assert made["cost"] == vars(shipped.cost)
    carried = {source["name"]: source["carried"] for source in made["sources"][:5]}
    assert carried == pytest.approx({s.name: s.carried for s in shipped.sources[:5]}, rel=0.05)


def test_the_shipped_figures_hold_no_path_id_or_text():
    for name in ("rows.jsonl", "report.json"):
        text = read_text(agent_logs.FOLDER / name)
        assert not re.search(r"/|\.[a-z]{2,}\"|spotter|msg_|toolu_|[0-9a-f]{6}[a-f]", text)
    blocks = [b for row in agent_logs.rows() for b in row.get("message", {}).get("content", [])]
    assert {key for block in blocks for key in block} == {"type", "name", "input"}
    assert all(re.fullmatch(r"file \d+", v) for b in blocks for v in b.get("input", {}).values())
    assert not any(item.text for item in agent_logs.report().largest)


def test_the_timeline_visits_each_event_and_answers_each_question():
    view = Timeline(agent_logs.report(), agent_logs.SOURCE)
    assert "Call 138 read 141,787" in repr(view)
    view.next_event.click()
    assert "a compaction dropped" in repr(view) and "summarised missed 121,692" in repr(view)
    view.next_event.click()
    assert view.call.value == 6
    drawings = set()
    for question in view.question.options:
        view.question.value = question
        drawings.add(view.drawing.value)
    assert len(drawings) == len(view.question.options) > 9


def test_a_file_that_is_no_log_leaves_the_run_on_show(tmp_path):
    view = Timeline(saved(tmp_path / "one.jsonl", Claude().user().call(1, model="new").rows))
    (tmp_path / "notes.txt").write_text("Notes")
    for path, why in (("notes.txt", "not a coding agent"), ("gone", "Cannot read"), ("", "folder")):
        view.path.value = str(tmp_path / path)
        assert why in view.status.value and "Call 1 read 1 " in repr(view)


def test_a_log_given_in_the_cell_shows_its_caveats_and_opens_again_once_grown(tmp_path):
    log = Claude().user().call(1, model="new")
    view = Timeline(path := saved(tmp_path / "mine.jsonl", log.rows))
    assert "Opened mine.jsonl" in view.status.value and "contextlab inspect" in view.status.value
    assert "<b>1</b> call<" in view.drawing.value
    for calls in (2, 3):
        view.path.value = str(saved(path, log.user().call(calls).rows))
        assert view.call.max == calls


def test_a_log_pasted_in_place_of_its_path_is_refused():
    view = Timeline(agent_logs.generated())
    view.path.value = "x" * 5000
    assert "Cannot read" in view.status.value


def test_every_file_is_listed_and_no_cause_is_made_up():
    report = agent_logs.report()
    misses = [replace(miss, cause="unknown", why="no cause") for miss in report.misses]
    view = Timeline(replace(report, misses=misses))
    view.next_event.click()
    assert "of the cache, and no cause." in repr(view)
    view.question.value = "The dearest files (estimated)"
    assert "The dearest files" in view.still()
    assert all(f">{file.name}<" in view.drawing.value for file in report.files)


def test_a_learners_own_log_runs_through_the_lesson(tmp_path):
    log = saved(tmp_path / "mine.jsonl", Claude().user().call(4321).rows)
    [run] = turn(
        "13_agent_logs", {'my_log = r""': f"my_log = {str(log)!r}", "[5, 6.25": "[9, 6.25"}
    )
    assert "read 4,321 tokens" in run.shown_by("my_log")


def test_the_labs_model_answer_has_its_runs_figures():
    report, (solution, _) = agent_logs.generated(), find("context_of")
    saving = {change.name: change.dollars for change in report.changes}
    reads = sum(call["file"] is not None for call in made_up_calls(Random(13), 60))
    figures = (saving["repeats"], saving["pause"], report.main.dollars)
    for figure in (*(f"${dollars:.2f}" for dollars in figures), f"read {reads} times"):
        assert figure in solution.questions[0].model_answer
    assert next(s.dollars for s in report.sources if s.kind == "user") < 0.001


@pytest.mark.browser
def test_in_jupyterlab_a_log_opens_by_its_path_and_by_upload(open_notebook, tmp_path):
    notebook = open_notebook("notebooks/13_agent_logs.ipynb").run_all()
    view = notebook.view("Timeline")
    view.get_by_role("button", name="Next compaction or miss").press("Enter")
    expect(view).to_contain_text("Call 139 read 45,263")
    box = view.get_by_label("Open a log")
    box.fill(str(saved(tmp_path / "a.jsonl", Claude().user().call(4321).rows)))
    box.press("Enter")
    expect(view).to_contain_text("Call 1 read 4,321")
    with notebook.page.expect_file_chooser() as chooser:
        view.get_by_role("button", name="Upload one").click()
    chooser.value.set_files(saved(tmp_path / "b.jsonl", Claude().user().call(8765).rows))
    expect(view).to_contain_text("Call 1 read 8,765")
