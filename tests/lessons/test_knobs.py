"""What happens to a lesson's cells once a learner has changed something."""

import pytest
from knobs import DIFFERS, LEFT_OUT, NO_RECORDING, Run, run_cells
from nbclient.exceptions import CellExecutionError

from contextlab.authoring import record
from contextlab.errors import ContextlabError

SETUP = """
import contextlab as cl
from contextlab.lesson import Lesson
from contextlab.views import plots
lesson = Lesson("10_lost_in_the_middle")
def ask():
    return cl.client().chat(lesson.model, [{"role": "user", "content": "Never recorded"}])
def caught(source):
    return type(get_ipython().run_cell(source).error_in_exec).__name__
"""
CELLS = [
    "reply = 'stale'",
    "reply = ask()\nfresh = 6 * 7\nfresh  # call",
    "length = len(reply)\nprint(length)\nprint(fresh + 1)  # uses",
    "def twice():\n    return 2 * length\ntwice()  # through a function",
    "rows, table = [1], {'a': 1}\nrows.append(ask())\ntable['b'] = ask()",
    "print(rows)\nprint(table)  # half filled",
    "axes = plots.axes('A', 'x', 'y')\naxes.plot([length])\naxes.legend()\nplots.show()  # plot",
    "kept = {'a': 1}\nwith lesson.if_recorded():\n    kept['b'] = ask()\nkept",
    "reply = 'mended'\nlen(reply)  # again",
    "full = cl.fit([{'role': 'user', 'content': 'word ' * 99}], 20)\n'on'  # overflow",
    "full = ask\nassert len(full.trials) == 4 * 9 * 15 == 540\n'on'  # claim",
    "%reset -f\n1 + 1  # reset",
    "1 + 2;",
]


@pytest.fixture(scope="module")
def run():
    return Run(run_cells([SETUP, *CELLS]))


def test_a_call_with_no_recording_gives_both_remedies_and_the_cell_goes_on(run):
    said = run.shown_by("# call")
    assert NO_RECORDING in said and "put back" in said and "contextlab model" in said
    assert said.endswith("42")


def test_what_needs_its_result_is_left_out_and_never_stale(run):
    said = run.shown_by("# uses")
    assert said.count(LEFT_OUT) == 1 and "`reply`" in said and said.split()[-1] == "43"
    assert "5" not in said
    assert f"{LEFT_OUT} `length`" in run.shown_by("# through a function")
    assert run.shown_by("# again") == "6"


def test_nothing_half_made_is_shown_unless_the_lesson_asks(run):
    for cell in ("# half filled", "# plot"):
        [line] = run.shown_by(cell).splitlines()
        assert line.startswith(LEFT_OUT)
    assert run.shown_by("if_recorded").endswith("{'a': 1}")


def test_our_own_errors_and_the_lessons_asserts_become_notes(run):
    assert run.shown_by("# overflow").startswith("ContextOverflow: ")
    assert run.shown_by("# claim").startswith(DIFFERS)
    assert run.shown_by("# overflow").endswith("'on'") and run.shown_by("# claim").endswith("'on'")


def test_cells_otherwise_behave_as_ever(run):
    assert run.shown_by("# reset") == "2"
    assert run.shown_by("1 + 2;") == ""


def test_a_learners_own_mistakes_and_asserts_still_stop_the_cell():
    own = "names = [caught(s) for s in ('assert 1 == 2', 'mistyped', '1 / 0')]"
    with pytest.raises(CellExecutionError, match="'AssertionError', 'NameError', 'ZeroDivision"):
        run_cells([SETUP, own, "assert not names, names"])


def test_an_author_is_excused_nothing(tmp_path, monkeypatch):
    source = (record.NOTEBOOKS / "06_cost_and_latency.ipynb").read_text(encoding="utf-8")
    changed = source.replace("2000, 300, 200, 200", "2000, 300, 200, 100")
    (tmp_path / "06.ipynb").write_text(changed, encoding="utf-8")
    monkeypatch.delenv("CONTEXTLAB_STRICT")
    with pytest.raises(ContextlabError, match="AssertionError"):
        record.execute(tmp_path / "06.ipynb")
