"""Everything that grading hands back, as the contents of files."""

from collections import defaultdict
from collections.abc import Sequence

from contextlab import sheets
from contextlab.grading.intake.handout import Handout
from contextlab.grading.marking.grades import Grade
from contextlab.grading.marking.marks import Mark
from contextlab.grading.output.gradebook import LabScores
from contextlab.grading.output.gradescope import results_json
from contextlab.grading.output.pages import page_names, render
from contextlab.grading.output.report import LabReport

_COLUMNS = ("learner", "lab", "score", "max_score", "status", "note", "id", "late")
_DETAIL = ("checked_score", "checked_max", "unmarked", "file")


def by_lab(grades: Sequence[Grade]) -> dict[Handout, list[Grade]]:
    found: dict[Handout, list[Grade]] = defaultdict(list)
    for grade in sorted(grades, key=lambda grade: grade.lab_name):
        if grade.lab:
            found[grade.lab].append(grade)
    return found


def lab_scores(grades: Sequence[Grade]) -> list[LabScores]:
    return [
        LabScores(lab.name, lab.title, lab.max_score, scores)
        for lab, own in by_lab(grades).items()
        if (scores := [(grade.owner, grade.score) for grade in own if grade.score is not None])
    ]


def contents(
    grades: Sequence[Grade], files: Sequence[tuple[str, str, str]], strays: Sequence[Mark]
) -> dict[str, bytes]:
    names = page_names(grade.owner.learner for grade in grades)
    by_learner: dict[str, list[Grade]] = defaultdict(list)
    made = {
        "grades.csv": _csv([(*_COLUMNS, *_DETAIL), *map(_row, grades)]),
        "files.csv": _csv([("file", "learner", "fate"), *files]),
    }
    for grade in grades:
        by_learner[grade.owner.learner].append(grade)
        if grade.score is not None:
            folder = f"gradescope/{names[grade.owner.learner]}/{grade.lab_name}"
            made[f"{folder}/results.json"] = results_json(grade)
    reports = [LabReport(lab, own) for lab, own in by_lab(grades).items()]
    ranks = {
        (
            placing.learner,
            report.lab.name,
            placing.item.part.id,
        ): f"{placing.rank} of {len(ranking)}"
        for report in reports
        for ranking in report.rankings()
        for placing in ranking
    }
    for learner, own in by_learner.items():
        page = render("feedback", learner=learner, grades=own, ranks=ranks)
        made[f"feedback/{names[learner]}.html"] = page
    made["report.html"] = render(
        "report",
        grades=grades,
        names=names,
        strays=strays,
        reports=[r for r in reports if r.scores],
    )
    return {name: text.encode() for name, text in made.items()}


def _row(grade: Grade) -> tuple[object, ...]:
    return (
        grade.owner.learner,
        grade.lab_name,
        grade.score,
        grade.lab.max_score if grade.lab else None,
        grade.status,
        "; ".join([*grade.notes, *grade.adjustments]),
        grade.owner.id,
        "yes" if grade.owner.late else "",
        *grade.checked,
        grade.unmarked,
        grade.file,
    )


def _csv(rows: Sequence[Sequence[object]]) -> str:
    text = sheets.write(rows)
    # Excel reads accents only after a byte order mark, which other readers are better off without.
    return text if text.isascii() else "\ufeff" + text
