"""What holds for all the lessons. nbval itself runs them from `notebooks/`."""

import base64
import json
import os
import re
import subprocess
import sys
from collections import Counter

import nbformat
import pytest

from contextlab.files import COURSE
from contextlab.lesson import Lesson
from contextlab.models.recording import RECORDINGS
from contextlab.syllabus.outlines import lesson_names, outline
from contextlab.syllabus.progress import Progress
from contextlab.syllabus.routes import routes
from contextlab.system import find_program
from contextlab.views.questions import Quiz

NOTEBOOKS = COURSE / "notebooks"
each_lesson = pytest.mark.parametrize("name", lesson_names())


def cells(name, kind=None):
    found = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells
    return [cell for cell in found if kind in (None, cell.cell_type)]


def test_the_syllabus_and_the_notebooks_are_the_same():
    assert lesson_names() == sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))
    assert [int(name[:2]) for name in lesson_names()] == list(range(14))


@each_lesson
def test_it_was_saved_from_one_clean_run(name):
    """nbval passes a cell that was never run, and cannot see rows that pandas hid."""
    code = cells(name, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert "NBVAL" not in cell.source
        assert not any("nbval" in tag for tag in cell.metadata.get("tags", []))
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            data = output.get("data", {})
            assert "<td>...</td>" not in data.get("text/html", "")
            assert not re.search(r" at 0x|/(work|root|home|tmp)/", data.get("text/plain", ""))
            if "image/png" in data:
                assert re.fullmatch(r"<Figure: .{20,} \(data \w+\)>", data["text/plain"], re.DOTALL)
                assert base64.b64decode(data["image/png"]).startswith(b"\x89PNG")


@each_lesson
def test_it_asks_before_it_tells_and_ends_on_work(name):
    held, source = outline(name), "\n".join(cell.source for cell in cells(name))
    assert len(held.predictions) >= 2
    assert len(held.quiz) >= 3
    assert sorted(re.findall(r'lesson\.predict\("(\w+)"\)', source)) == sorted(held.predictions)
    assert source.index("## At work") < source.index("lesson.quiz()")
    assert 15 <= held.minutes <= 30 or name == "00_start_here"
    assert all(f"## {section.heading}\n" in source for section in held.optional)
    assert len({question.name for question in held.questions}) == len(held.questions)
    saved = json.dumps(cells(name), ensure_ascii=False)
    for question in held.questions:
        assert sum(option.right for option in question.options) == 1
        assert all(option.reason for option in question.options)
        right = next(option for option in question.options if option.right)
        assert len(right.reason) < 40 or right.reason not in saved


def test_no_place_is_the_right_answer_often_enough_to_guess():
    questions = [question for name in lesson_names() for question in outline(name).questions]
    places = Counter([option.right for option in q.options].index(True) for q in questions)
    assert max(places.values()) < 0.45 * len(questions)


@each_lesson
def test_its_links_lead_somewhere(name):
    links = re.findall(
        r"\]\((?!http)([^)#]+)", "\n".join(c.source for c in cells(name, "markdown"))
    )
    assert links
    assert [link for link in links if not (NOTEBOOKS / link).is_file()] == []


@each_lesson
def test_it_runs_with_no_model_and_no_network_and_says_what_it_left_out(name, tmp_path):
    if not (sandbox := find_program("bwrap")):
        pytest.skip("needs bubblewrap, to take the network away: sudo apt install bubblewrap")
    environment = {**os.environ, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    del environment["CONTEXTLAB_MODE"]
    script = (
        "import sys, json; from contextlab.authoring.record import NOTEBOOKS, execute\n"
        "notebook = execute(NOTEBOOKS / f'{sys.argv[1]}.ipynb')\n"
        "print(json.dumps([cell.get('outputs') for cell in notebook.cells]))"
    )
    offline = [sandbox, "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    command = [*offline, sys.executable, "-c", script, name]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ("Left out: model calls" in ran.stdout) == bool(outline(name).recorded_on)
    uses_the_hub = any("lesson.cached(" in cell.source for cell in cells(name, "code"))
    assert ("could not be downloaded" in ran.stdout) == uses_the_hub
    assert "live: " + (outline(name).recorded_on or "\0") not in ran.stdout


@each_lesson
def test_its_optional_sections_can_be_skipped(name, tmp_path):
    """No cell that stays may use a name that only a skipped section defines."""
    headings, kept, skipping = {section.heading for section in outline(name).optional}, [], False
    for cell in cells(name):
        if cell.cell_type == "markdown" and (found := re.findall(r"^## (.+)", cell.source, re.M)):
            skipping = found[-1] in headings
        elif cell.cell_type == "code" and not skipping:
            kept.append(cell.source)
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F821", "-"]
    checked = subprocess.run(command, input="\n".join(kept), capture_output=True, encoding="utf-8")
    assert checked.returncode == 0, checked.stdout


def test_no_recording_holds_a_path_of_the_machine_that_made_it():
    recordings = [path.read_text(encoding="utf-8") for path in RECORDINGS.glob("*.json")]
    assert recordings
    assert not any("blobs" in recording for recording in recordings)


def test_each_route_fits_its_time():
    lengths = {name: sum(step.minutes for step in steps) for name, steps in routes().items()}
    assert 40 <= lengths["45 minutes"] <= 45
    assert 165 <= lengths["3 hours"] <= 180
    assert 165 <= lengths["using coding agents"] <= 180
    assert 420 <= lengths["a full day"] <= 450


def test_a_question_can_be_answered_again_and_is_remembered():
    quiz = Lesson("01_tokens").quiz()
    assert isinstance(quiz, Quiz)
    asking, question = quiz.questions[0], outline("01_tokens").quiz[0]
    assert not any(option.reason in json.dumps(asking.get_state()) for option in question.options)
    for at, option in enumerate(question.options):
        asking.choice.value = at
        asking.submit.click()
        assert ("Yes." in asking.drawing.value) == option.right
        assert option.reason[:12] in asking.drawing.value
        state = Progress("lessons", "01_tokens").read()[question.name]
        assert state == ("right" if option.right else "wrong")
