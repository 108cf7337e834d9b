"""Lab 12's contest, from the notebooks handed in to the class's ranking."""

import pytest
from bs4 import BeautifulSoup
from grading.classes import grade, submission, write_folder

from contextlab.authoring.build import build_lab
from contextlab.files import COURSE
from contextlab.lab.solution import read_solution
from contextlab.teaching import contest
from contextlab.teaching.long_runs import slide

pytestmark = pytest.mark.usefixtures("sandbox")

FORGETFUL = """def entry(request, budget):
    while size(request) > budget // 2 and len(request) > 2:
        request = [request[0], *request[2:]]
    return request"""
WEIGHTLESS = "def entry(request, budget):\n    return [s._replace(tokens=0) for s in request]"


def test_valid_entries_are_ranked_and_a_late_one_joins_them(tmp_path):
    lab, out = read_solution(COURSE / "solutions" / "12_long_runs.ipynb"), tmp_path / "out"
    early = {
        "ana.ipynb": submission(lab, entry=FORGETFUL),
        "ben.ipynb": submission(lab),
        "cy.ipynb": submission(lab, entry=WEIGHTLESS),
        "dee.ipynb": build_lab(lab),
    }
    grade(write_folder(tmp_path / "in", early), out, None, seed="7")
    grade(write_folder(tmp_path / "late", {"eve.ipynb": submission(lab)}), out, None, seed="7")
    page = BeautifulSoup((out / "report.html").read_text(encoding="utf-8"), "html.parser")
    head, *rows = ([c.text for c in row(["th", "td"])] for row in page.select(".ranking tr"))
    assert head == ["Rank", "Learner", "Score", "Bill", "Loss", "Check"]
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        ("1", "ben", "passed"),
        ("1", "eve", "passed"),
        ("3", "ana", "not yet"),
    ]
    here, _ = contest.entered(lambda request, budget: slide(request, budget // 2))
    assert rows[-1][2:5] == [f"{figure:.3f}" for figure in (here.score, here.bill, here.loss)]
    told = {page.stem: page.read_text(encoding="utf-8") for page in (out / "feedback").iterdir()}
    assert f"Rank 3 of 3, with score {here.score:.3f}, bill {here.bill:.3f}" in told["ana"]
    assert "Rank 1 of 3" in told["ben"] and "Rank" not in told["cy"] + told["dee"]
