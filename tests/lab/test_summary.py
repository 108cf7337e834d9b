"""The last cell judges the notebook as it stands. Cells are run as JupyterLab sends them."""

import json
import os
import sys
import time
from pathlib import Path

import pytest
from grading.classes import RIGHT, WRONG_SIZE, cell, submission, write_solution
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


class Open:
    """A lab that is saved in the current folder, and open in a kernel."""

    def __init__(self, notebook):
        self.notebook = notebook
        self.save()
        self.restart()

    def save(self, name="01_sizes.ipynb"):
        Path(name).write_text(json.dumps(self.notebook), encoding="utf-8")

    def restart(self):
        InteractiveShell.clear_instance()
        self.shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
        self.run("cell-1")

    def type(self, source, cell_id=None):
        with capture_output() as drawn:
            result = self.shell.run_cell(source, cell_id=cell_id).result
        return repr(result) if result else "".join(o.data["text/plain"] for o in drawn.outputs)

    def run(self, cell_id, source=None):
        found = cell(self.notebook, cell_id)
        found.source = found.source if source is None else source
        return self.type(found.source, cell_id)

    def run_all(self):
        return [self.run(each.id) for each in self.notebook.cells if each.cell_type == "code"][-1]

    def summary(self):
        return self.run("summary-table")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    opened = Open(submission(write_solution(tmp_path / "solutions")))
    assert opened.run_all().startswith("3 of 3 exercises passed, 7 of 7 points")
    yield opened
    InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    "source",
    [
        "def size(text):\n    return len(text",
        "df size(text):\n    return 1",
        f"import not_installed\n{RIGHT['size']}",
        RIGHT["size"].replace("size", "sizes"),
        WRONG_SIZE,
    ],
)
def test_an_answer_that_was_spoilt_after_it_passed_is_not_passed(lab, source):
    lab.run("size-answer", source)
    assert "Write size: not yet" in lab.summary()
    assert lab.run("size").startswith("Not yet")
    lab.run("size-answer", RIGHT["size"])
    assert "Write size: passed" in lab.summary()


def test_the_check_quotes_the_error_that_left_the_old_answer_standing(lab):
    lab.type("def size(text):\n    return len(text")  # with no id, as some front ends send it
    said = lab.run("size")
    assert "SyntaxError" in said and "return len(text" in said


def test_a_helper_counts_as_part_of_the_answer(lab):
    lab.type("def measure(text): return len(text.encode())", "helper")
    lab.run("size-answer", "def size(text): return measure(text)")
    assert "Write size: passed" in lab.summary()
    lab.type("def measure(text) return 1", "helper")
    assert "Write size: not yet" in lab.summary()


def test_what_costs_nothing_in_grading_costs_nothing_here(lab):
    lab.run("size-answer", f"{RIGHT['size']}\nsize(None)")
    lab.type("room = 3", "further down")
    lab.type("text = oops(", "scratch")
    assert lab.summary().startswith("3 of 3")


def test_after_a_restart_saved_progress_is_not_a_pass(lab):
    lab.restart()
    lab.run("size-answer", "def size(")
    said = lab.summary()
    assert said.startswith("0 of 3") and "Write size: not checked" in said and "Run All" in said


def test_running_the_set_up_again_loses_nothing(lab):
    lab.run("cell-1")
    assert lab.summary().startswith("3 of 3")


def test_an_edit_that_was_saved_and_never_run_is_not_passed(lab):
    cell(lab.notebook, "size-answer").source = "def size("
    lab.save()
    os.utime("01_sizes.ipynb", (later := time.time() + 1, later))
    assert "Write size: not checked" in lab.summary() and "Write room: passed" in lab.summary()


def test_a_save_that_lags_behind_the_run_is_no_edit(lab):
    lab.type(f"{RIGHT['size']}  # tidied", "size-answer")
    os.utime("01_sizes.ipynb", (later := time.time() + 1, later))
    assert "Write size: passed" in lab.summary()


def test_blank_written_answers_are_listed_and_the_whole_total_is_given(lab, monkeypatch):
    said = lab.summary()
    assert "10 points in the whole lab" in said
    assert "Still blank in `01_sizes.ipynb`: “Decide what to keep”" in said
    written = cell(lab.notebook, "keep")
    written.source, written.metadata = "**Your answer** <!-- keep -->\n\nThe task.", {}
    lab.save("renamed.ipynb")
    monkeypatch.setenv("JPY_SESSION_NAME", str(Path("renamed.ipynb").resolve()))
    # The second is the call in a lab of release 0.1.0.
    for said in (lab.summary(), lab.type("lab.summary({'room': ('Room', 7)}, written=1)")):
        assert "Decide what to keep: written" in said and "blank" not in said
        assert "10 points in the whole lab" in said
        assert "upload this one file, `renamed.ipynb`" in said


def test_without_the_saved_file_written_answers_are_not_vouched_for(lab):
    Path("01_sizes.ipynb").write_text("{", encoding="utf-8")
    said = lab.summary()
    assert "not seen" in said and "the saved notebook was not found" in said
