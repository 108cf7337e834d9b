"""Lesson 12's replay, its race, and the contest of its lab."""

import json
import re
import subprocess
import sys
from random import Random

import nbformat
import pytest
from knobs import DIFFERS, Run, run_cells, turn
from playwright.sync_api import expect

from contextlab.files import COURSE
from contextlab.teaching import contest, long_runs
from contextlab.teaching.contest import tool
from contextlab.teaching.long_runs import Sent, Step, load, note, replay, size, slide
from contextlab.views.race import Race

TASK = Step(0, "user", 10)


def deep(request, budget):
    return slide(request, budget // 2)


def test_a_replay_worked_by_hand():
    first = tool(1, 60, names=[7])._replace(lines=(8,))
    last = tool(4, 5, uses=[7])._replace(quotes=(8,))
    run = [TASK, first, Step(2, "user", 20), tool(3, 80), last]
    slid = replay(run, slide, 100)
    assert slid.calls == [Sent(10, 0), Sent(90, 10), Sent(90, 10, 1, 1, 1)]
    assert slid.bill == pytest.approx((12.5 + 101 + 101) / 1e6)
    assert (slid.lost, slid.misses, slid.over) == ({"words": 20, "names": 100, "lines": 100}, 1, 0)
    reread = replay(run, slide, 100, lambda past, missing: [past[1]])
    assert reread.calls[-1] == Sent(70, 10, 1, 0, 0, asking=101)


@pytest.mark.parametrize("name", long_runs.RUNS)
def test_a_run_is_figures_and_nothing_else(name):
    text = (long_runs.FOLDER / f"{name}.json").read_text(encoding="utf-8")
    assert set(re.findall(r"[^\W\d]+", text)) <= {
        "format",
        "steps",
        "window",
        "user",
        "reply",
        "tool",
    }
    for budget in long_runs.BUDGETS:
        recorded = long_runs.by_window(name, budget)
        assert len(recorded.calls) == sum(step.kind != "user" for step in load(name))
        assert recorded.over == recorded.lost["words"] == 0


def test_the_figures_give_the_bill_that_the_real_text_does_and_window_meets_its_targets(
    shared_data,
):
    command = [sys.executable, COURSE / "benchmarks" / "replay.py", shared_data / "long_runs"]
    only = ["--budgets", "1", "--only", "No trimming", "`cl.Window`", "LangChain `trim_messages`"]
    printed = subprocess.run(command + only, capture_output=True, text=True, check=True).stdout
    rows = [
        re.findall(r"[\d.]+", row.split("|", 2)[2]) for row in printed.splitlines() if "% |" in row
    ]
    none, ours, theirs, short_none, short_ours, short_theirs = ([*map(float, row)] for row in rows)
    bill, broken, words, names, needed, lines, _ = range(7)

    assert replay(load(), lambda request, _: request, 32_000).bill == pytest.approx(
        none[bill], 0.005
    )
    recorded = long_runs.by_window("pi", 32_000).bill
    assert recorded == pytest.approx(ours[bill], 0.02), "Run benchmarks/run_figures.py again."
    assert ours[bill] <= min(theirs[bill] / 3, none[bill] / 2) and ours[words] == 0
    assert short_ours[bill] <= min(0.6 * short_theirs[bill], short_none[bill])
    for window, trim in ((ours, theirs), (short_ours, short_theirs)):
        assert window[broken] == 0 and window[words] <= 5
        assert window[names] <= 0.01 * window[needed] and window[lines] <= trim[lines]


def test_the_race_follows_its_controls():
    race = Race({"<slide>": slide, "deep": deep}, budget=30_000)
    assert race.call.value == 431 and "was not recorded" in race.drawing.value
    assert "&lt;slide&gt;" in race.drawing.value and "<slide>" not in race.drawing.value
    race.budget.value, race.call.value = 32_000, 10
    assert len(set(re.findall(r"bill [\d.]+", race.describe()))) == 1  # Nothing is cut so early.
    race.run.value = "claude-code-2"
    assert race.call.value == race.call.max == 102
    assert f"deep: {replay(load('claude-code-2'), deep, 32_000)}" in race.describe()
    assert "claude-code-2 at 32,000, after call 102" in race.still()
    assert (race.play.max - race.play.min) % race.play.step == 0


def test_the_knobs_turn():
    small, other, mistyped = turn(
        "12_long_runs",
        {'"pi", 32_000': '"pi", 12_000', "cl.Window(1500": "cl.Window(99_000"},
        {'"pi", 32_000': '"claude-code-2", 200_000'},
        {'"pi", 32_000': '"claude", 32_000'},
    )
    assert DIFFERS in small.text and "pi at 12,000" in small.shown_by("Race(policies")
    assert "claude-code-2 at 200,000" in other.shown_by("Race(policies")
    assert "There is no run 'claude'" in mistyped.shown_by("Race(policies")
    assert "cutting deeply 0" in other.shown_by("Sliding misses")


class Agreeable(int):
    def __eq__(self, other):
        return True

    __hash__ = int.__hash__


def verdict(kept):
    def refuse(slip):
        raise ValueError(slip.partition(":")[0])

    try:
        return contest.checked(REQUEST, kept, 100, refuse)
    except ValueError as refusal:
        return str(refusal)


REQUEST = [TASK, tool(1, 70, 9, names=[5]), tool(2, 70, 9), tool(3, 30, 9)]
_, A, B, LAST = REQUEST


@pytest.mark.parametrize(
    ("kept", "label"),
    [
        (None, "wrong-shape"),
        ([TASK, A._replace(tokens=1), LAST], "made-up"),
        ([TASK, note([6]), LAST], "made-up"),
        ([TASK, note([5])._replace(tokens=0), LAST], "made-up"),
        ([], "lost-the-task"),
        ([TASK, LAST.trace], "lost-the-newest"),
        ([TASK, B.trace, A.trace, LAST], "out-of-order"),
        ([TASK, A, LAST], "over-budget"),
        ([TASK, A._replace(tokens=Agreeable(0)), LAST], "over-budget"),
    ],
)
def test_an_invalid_entry_is_told_why(kept, label):
    assert verdict(kept) == label


def test_a_valid_entry_scores_the_same_under_any_numbers():
    assert size(verdict([TASK, note([5]), B.trace, LAST])) == 53
    scored, _ = contest.entered(deep)
    assert (
        contest.play(deep, contest.renumbered(load(), Random(1)), pytest.fail).score == scored.score
    )
    assert contest.entered(slide)[0] is contest.entered(lambda *_: 1 / 0)[0] is None


def test_the_contests_plot_shows_a_winner_and_survives_an_endless_loop():
    lesson = nbformat.read(COURSE / "notebooks" / "12_long_runs.ipynb", 4).cells
    lab = nbformat.read(COURSE / "labs" / "12_long_runs.ipynb", 4).cells
    plot = next(cell.source for cell in lab if "standings(" in cell.source)
    code = [cell.source for cell in lesson if cell.cell_type == "code"]
    policies = [source for source in code if "def " in source]
    endless = "def entry(request, budget):\n    while True: request = list(request)"
    *_, won, _, stopped = run_cells([*code[:2], *policies, "entry = compact", plot, endless, plot])
    yours, ours = re.findall(r"\d\.\d{3}", Run([won]).text)
    assert float(yours) < float(ours)  # The lab says that cl.Window can be beaten.
    assert "cannot be scored yet" in Run([stopped]).text


def test_the_providers_settings_are_those_that_their_sdks_declare():
    from anthropic.types.beta import BetaContextManagementConfigParam
    from openai.types.responses.response_create_params import ContextManagement
    from pydantic import TypeAdapter

    lesson = json.loads((COURSE / "notebooks" / "12_long_runs.ipynb").read_text(encoding="utf-8"))
    text = "".join(line for cell in lesson["cells"] for line in cell["source"])
    *claude, [gpt] = map(json.loads, re.findall(r"\| `([\[{].*?)` \|", text))
    assert len(claude) == 2 and TypeAdapter(ContextManagement).validate_python(gpt) == gpt
    adapter = TypeAdapter(BetaContextManagementConfigParam)
    for asked in claude:
        assert list(adapter.validate_python(asked)["edits"]) == asked["edits"]


@pytest.mark.browser
def test_the_race_is_played_in_the_browser(open_notebook):
    race = open_notebook("notebooks/12_long_runs.ipynb").run_all().view("Race")
    expect(race.locator("svg")).to_have_count(8)
    expect(race).to_contain_text("over budget 411 times")
    race.get_by_role("slider").press("ArrowLeft")
    expect(race).to_contain_text("over budget 410 times")
    race.get_by_label("Run").select_option("claude-code-2")
    expect(race).to_contain_text("marot/spotter")
    race.locator(".widget-play button").first.click()
    expect(race).not_to_contain_text("over budget 83 times")
    expect(race).to_contain_text("over budget 83 times")
