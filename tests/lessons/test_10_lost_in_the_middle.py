import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from scipy.stats import binomtest

from contextlab.errors import BadInput, ContextOverflow
from contextlab.files import DATA
from contextlab.lesson import Lesson
from contextlab.syllabus.progress import state_folder
from contextlab.teaching import lockers, recall
from contextlab.teaching.recall_scores import Score, kind_of_answer
from contextlab.views.heat_map import HeatMap


@given(st.integers(15, 900), st.integers(0, 50))
def test_every_question_has_one_answer_and_a_line_of_its_own(lines, seed):
    entries = lockers.locker_list(lines, seed)
    assert len({e.name for e in entries}) == len({e.locker for e in entries}) == lines
    places = [at for depth in lockers.DEPTHS for at in lockers.lines_at(depth, lines)]
    assert places == sorted(set(places))
    assert (places[0], places[-1]) == (0, lines - 1)


@pytest.mark.parametrize(("lengths", "repeats"), [([14], 1), ([901], 1), ([], 1), ([20], 0)])
def test_a_grid_that_cannot_be_run_is_refused(lengths, repeats):
    with pytest.raises(BadInput):
        recall.questions(lengths, repeats)


def test_replies_are_marked_by_their_numbers():
    question = recall.Lookup(20, 0, 0, 0)
    own, other = (entry.locker for entry in question.entries[:2])
    kinds = {
        f"It is {own}.": "right",
        f"{other}": "someone else's locker",
        f"{own}0": "a number not in the list",
        f"{own} or {other}": "no single number",
        "": "no single number",
    }
    assert {r: kind_of_answer(recall.Recalled(question, r, 0, 0)) for r in kinds} == kinds


@pytest.mark.parametrize("scored", [Score(0, 6), Score(3, 6), Score(6, 6), Score(207, 480)])
def test_the_interval_is_wilsons(scored):
    wanted = binomtest(*scored).proportion_ci(method="wilson")
    assert scored.interval == pytest.approx(tuple(wanted), abs=1e-4)


def test_the_shipped_grid_is_whole_and_answers_todays_prompts():
    setting = json.loads(recall.SHIPPED.read_bytes())["setting"]
    assert setting["task"] == recall.task_fingerprint()
    asked = [trial.question for trial in recall.load().trials]
    assert asked == recall.questions(recall.FULL_LENGTHS, recall.FULL_REPEATS)


def test_the_published_curves_are_the_references(shared_data):
    reference = json.loads((shared_data / "reference" / "lost_in_the_middle.json").read_bytes())
    ours = json.loads((DATA / "experiments" / "liu_2023.json").read_bytes())
    for model, curve in ours["20 passages"]["right"].items():
        assert curve == reference["qa_20_documents"]["primary"][model]["by_position"]
    for model, curve in ours["140 key-value pairs"]["right"].items():
        assert curve == reference["kv_140_pairs"][model]


@pytest.mark.parametrize(("held", "said"), [("{", "damaged"), ('{"format": 2}', "newer")])
def test_a_saved_run_that_cannot_be_read_says_why(tmp_path, held, said):
    (tmp_path / "run.json").write_text(held)
    with pytest.raises(BadInput, match=said):
        recall.load(tmp_path / "run.json")


def test_a_replay_is_not_saved_as_the_learners_measurement():
    lesson = Lesson("10_lost_in_the_middle")
    assert len(recall.run(lesson.client, lesson.model, [20], 1).trials) == 15
    assert not (state_folder() / "experiments").exists()


class Interrupted(Exception):
    pass


@pytest.mark.live
def test_an_interrupted_run_resumes_and_another_setting_starts_afresh(gemma, ollama_server):
    def ask_only(questions, window=2048):
        """What was still to be asked when a run began."""

        def progress(todo, _label):
            yield from todo[:questions]
            raise Interrupted(todo)

        with pytest.raises(Interrupted) as stopped:
            recall.run(ollama_server, gemma, [15], 1, window, progress)
        return stopped.value.args[0]

    plan = recall.questions([15], 1)
    assert ask_only(1) == plan
    assert ask_only(1) == plan[1:]
    assert ask_only(0, window=4096) == plan
    setting = recall.setting_of(ollama_server, gemma, 2048)
    saved = recall.load(recall.path_for(setting)).trials
    assert [trial.question for trial in saved] == plan[:2]
    assert all(0 < trial.read - trial.sent <= 9 for trial in saved)
    assert setting["digest"]
    assert not recall.path_for(setting | {"digest": "new weights"}).exists()
    with pytest.raises(ContextOverflow):
        recall.run(ollama_server, gemma, [300], 1, 2048)


def test_a_reply_stays_text():
    full = recall.load()
    trials = [trial._replace(reply="<script>alert(1)</script>") for trial in full.trials]
    view = HeatMap({"run": replace(full, trials=trials)})
    assert "&lt;script&gt;" in view.answers.value
    assert "<script>" not in view.answers.value


def test_every_answer_behind_a_cell_can_be_read():
    answers = HeatMap({"run": recall.load()}).answers.value
    assert (answers.count("✓ right"), answers.count("✗")) == (3, 21)
    assert "3 of the 24" in answers


@pytest.mark.browser
def test_the_heat_map_follows_its_controls(open_notebook):
    view = open_notebook("notebooks/10_lost_in_the_middle.ipynb").run_all().view("HeatMap")
    expect(view.locator(".cl-chosen")).to_have_attribute("title", repr(Score(3, 24)))
    view.get_by_label("Answers for").select_option("20 lines")
    expect(view.locator(".cl-chosen")).to_have_attribute("title", repr(Score(13, 24)))
    view.get_by_role("slider").press("Home")
    expect(view).to_contain_text("of the 3 in the outlined cell")
    view.get_by_label("Run").select_option("The quick run")
    expect(view).to_contain_text("1 of the 6 in the outlined cell")
    expect(view.locator(".cl-heat")).not_to_contain_text("160 lines")
