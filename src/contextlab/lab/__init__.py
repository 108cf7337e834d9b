"""The object that a lab notebook checks its exercises with."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from contextlab.errors import BadInput, ContextlabError
from contextlab.files import COURSE
from contextlab.lab.check import Check, answer_names, run_check
from contextlab.lab.feedback import NOT_CHECKED, feedback_card, summary_card
from contextlab.lab.history import Run, history
from contextlab.lab.result import CheckFailed, Feedback
from contextlab.lab.saved import Saved, Written, find_saved
from contextlab.syllabus.progress import Progress
from contextlab.views.markup import Card

__all__ = ["CheckFailed", "Lab"]

# Set by a grader: `check` then does nothing, since `grade` runs the same check again.
GRADING_VARIABLE = "CONTEXTLAB_GRADING"

HAND_IN = (
    "choose Kernel > Restart Kernel and Run All Cells, see that this table is still as you "
    "expect, and save. Then upload this one file, `{name}.ipynb`, where your instructor asks."
)
_SAVING_SECONDS = 10


class _Checked(NamedTuple):
    check: Check
    state: str
    basis: list[Run]  # the cells that defined what it checked
    runs: int  # how many cells the kernel had run by then


class Lab:
    def __init__(self, name: str, hand_in: str = HAND_IN) -> None:
        self.name = name
        self._hand_in = hand_in
        self._checked: dict[str, _Checked] = {}
        self._history = history()

    def check(self, visible: Check) -> Check:
        """A decorator: run `check_ID` now, draw its feedback and save the state. Never raises."""
        if os.environ.get(GRADING_VARIABLE):
            return visible
        from IPython.display import display

        display(feedback_card(*self._judge(visible)))
        return visible

    def _judge(self, visible: Check) -> tuple[Feedback, str]:
        """The check's feedback, and a warning if its state could not be saved."""
        names = answer_names(visible)
        feedback = self._history.leftover(names) or _feedback(visible)
        exercise = visible.__name__.removeprefix("check_")
        basis = [*filter(None, map(self._history.source_of, self._history.needed(names)))]
        self._checked[exercise] = _Checked(visible, feedback.state, basis, len(self._history.runs))
        # After a restart every name is undefined, which says nothing about the saved answer.
        if feedback.label != "undefined":
            try:
                Progress("labs", self.name).save(exercise, feedback.state)
            except (ContextlabError, OSError) as error:
                return feedback, f"Your progress was not saved. {error}"
        return feedback, ""

    def grade(self, *checks: Check) -> None:
        """Run the checks, and raise CheckFailed at the first failure."""
        for check in checks:
            run_check(check)

    def summary(
        self,
        exercises: Mapping[str, tuple[str, float]],
        written: int | Mapping[str, tuple[str, float]] = 0,
    ) -> Card:
        """The lab's last cell, which `contextlab build` writes: the notebook as it stands.

        `written` gives each written question's title and points, or only how many there are.
        """
        saved = find_saved(self.name, self._history.names)
        found = saved.written if saved else {}
        if isinstance(written, int):
            missing = range(len(found) + 1, written + 1)
            questions = [
                *found.values(),
                *(Written(f"Written answer {n}", 0, None) for n in missing),
            ]
        else:
            questions = [
                Written(title, points, found[key].is_blank if key in found else None)
                for key, (title, points) in written.items()
            ]
        rows = [(title, self._state_now(key, saved), n) for key, (title, n) in exercises.items()]
        file = saved.name if saved else ""
        hand_in = self._hand_in.replace("{name}.ipynb", file or "{name}.ipynb")
        return summary_card(rows, questions, file, hand_in.replace("{name}", self.name))

    def _state_now(self, exercise: str, saved: Saved | None) -> str:
        known = self._checked.get(exercise)
        check = known.check if known else self._history.names.get(f"check_{exercise}")
        if check is None:
            with suppress(ContextlabError, OSError):
                if Progress("labs", self.name).read().get(exercise, "not started") == "not started":
                    return "not started"
            return NOT_CHECKED
        if not os.environ.get(GRADING_VARIABLE) and (not known or self._has_changed(known)):
            self._judge(check)
        if not (known := self._checked.get(exercise)):
            return NOT_CHECKED
        is_edited = saved and any(self._was_edited_since(run, saved) for run in known.basis)
        return NOT_CHECKED if is_edited else known.state

    def _was_edited_since(self, run: Run, saved: Saved) -> bool:
        # A save that began before the run may end after it, and hold the cell's earlier text.
        may_lag = saved.time < run.time + _SAVING_SECONDS
        earlier = [r for r in self._history.runs if may_lag and r.cell and r.cell == run.cell]
        versions = {each.source.strip() for each in (run, *earlier)}
        return saved.time > run.time and versions.isdisjoint(saved.sources)

    def _has_changed(self, known: _Checked) -> bool:
        """As in grading, a cell further down may mend an answer, or reuse its name at no cost."""
        cells = {run.cell for run in known.basis} - {None}
        names = self._history.needed(answer_names(known.check))
        return any(
            run.cell in cells
            or (not run.binds.isdisjoint(names) and (known.state != "passed" or not run.cell))
            for run in self._history.runs[known.runs :]
        )

    def reveal(self, item: str) -> Any:
        """The course's answer for a name that an exercise defines, or for a written question."""
        from IPython.display import Markdown

        from contextlab.lab.solution import read_solution

        path = COURSE / "solutions" / f"{self.name}.ipynb"
        if not os.access(path, os.R_OK):  # on a hub, the folder may be closed to learners
            raise BadInput(f"The answers to {self.name} are not public. Ask your instructor.")
        solution = read_solution(path)
        answers = {name: part.explained() for part in solution.exercises for name in part.names}
        answers |= {question.id: question.explained() for question in solution.questions}
        if item not in answers:
            raise BadInput(f"This lab has no {item!r}. Choose from: {', '.join(answers)}.")
        return Markdown(answers[item])

    def __repr__(self) -> str:
        return f"Lab({self.name!r})"


def _feedback(visible: Check) -> Feedback:
    try:
        calls = run_check(visible)
    except CheckFailed as failure:
        return failure.feedback
    said = f"Right in all {calls} calls." if calls > 1 else "That is right."
    return Feedback("passed", message=said)
