"""Makes the learner's lab from a solution notebook."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from contextlab.authoring.leaks import refuse_leaks
from contextlab.errors import BadInput
from contextlab.files import digest, write_atomically
from contextlab.lab import cells
from contextlab.lab.cells import Cell, Notebook
from contextlab.lab.solution import PLACEHOLDER, Exercise, Solution, WrittenQuestion

if TYPE_CHECKING:
    from nbformat import NotebookNode

FORMAT = 1
Outcome = Literal["written", "up to date", "kept"]

_READY = 'assert "lab" in globals(), "Run the set-up cell at the top of the lab first."'
_FIXED = {"editable": False, "deletable": False}
_NBGRADER_KEYS = ("grade", "grade_id", "locked", "points", "schema_version", "solution", "task")
_KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


def blank_answer(exercise: Exercise) -> str:
    """The answer cell as the learner first sees it. Running it raises nothing."""

    def stub(indent: str, lines: str) -> str:
        if indent:
            return f"{indent}# YOUR CODE HERE\n{indent}raise NotImplementedError\n"
        values = [name for name in exercise.names if re.search(rf"^{name} *[=:]", lines, re.M)]
        return "".join(f"{name} = ...\n" for name in values) or "# YOUR CODE HERE\n"

    return exercise.starter or cells.replace_regions(exercise.answer, cells.SOLUTION, stub)


def visible_test(exercise: Exercise) -> str:
    return cells.without(exercise.test, cells.HIDDEN)


def build_lab(solution: Solution) -> "NotebookNode":
    """The lab to hand out."""
    refuse_leaks(solution)
    return cells.as_nbformat(assemble(solution))


def assemble(solution: Solution) -> Notebook:
    """Cells are made anew from their source, so no output or stray metadata is carried over."""
    made = {
        position: _like(cell, cell.source, f"cell-{position}")
        for position, cell in enumerate(solution.source.cells)
        if position not in solution.notes
    }
    original = solution.source.cells
    for exercise in solution.exercises:
        at, key = exercise.position, exercise.id
        _add_points(made[at - 1], exercise.points)
        made[at] = _like(original[at], blank_answer(exercise), f"{key}-answer", deletable=False)
        # JupyterLab shows the first line of a folded cell.
        test = f"# Run this cell to check {', '.join(exercise.names)}\n{_READY}\n\n\n"
        test += visible_test(exercise)
        made[at + 1] = _like(original[at + 1], test, key, jupyter={"source_hidden": True}, **_FIXED)
        if exercise.hints:
            hints = _hints(exercise.hints)
            made[at + 2] = Cell("markdown", hints, _FIXED, id=f"{key}-hints")
    for question in solution.questions:
        at, blank = question.position, f"{question.heading}\n\n{PLACEHOLDER}"
        _add_points(made[at - 1], question.points)
        made[at] = _like(original[at], blank, question.id, deletable=False)
    for position, cell in made.items():
        if marker := cells.ANY_MARKER.search(cell.source):
            raise BadInput(
                f"{solution.name}, cell {position + 1}: {marker[0].strip()!r} is mistyped, has no "
                "partner or is in the wrong kind of cell. Mend it, or an answer would leak."
            )
    lab_cells = [made[position] for position in sorted(made)] + _summary(solution)
    stamp = {"format": FORMAT, "lab": solution.name, "built": _digest(lab_cells)}
    kernel = solution.source.metadata.get("kernelspec", _KERNEL)
    metadata = {"contextlab": stamp, "kernelspec": kernel, "language_info": {"name": "python"}}
    return Notebook(lab_cells, metadata)


def write_lab(lab: "NotebookNode", path: Path) -> Outcome:
    """Write the lab, unless the file there is anything but an untouched earlier build."""
    import nbformat

    if path.exists():
        try:
            present = cells.read_notebook(path)
        except BadInput:
            return "kept"
        built = present.metadata.get("contextlab", {}).get("built")
        if built == lab.metadata.contextlab.built:
            return "up to date"
        if built != _digest(present.cells) or any(cell.has_outputs for cell in present.cells):
            return "kept"
    write_atomically(path, nbformat.writes(lab) + "\n")
    return "written"


def _digest(lab_cells: list[Cell]) -> str:
    return digest([(cell.source, cell.attachments or None) for cell in lab_cells], 16)


def _like(cell: Cell, source: str, cell_id: str, **metadata: Any) -> Cell:
    marks = cell.metadata.get("nbgrader", {})
    if marks:
        metadata["nbgrader"] = {key: marks[key] for key in _NBGRADER_KEYS if key in marks}
    if "tags" in cell.metadata:
        metadata["tags"] = cell.metadata["tags"]
    if cell.metadata.get("jupyter", {}).get("source_hidden") and not marks.get("solution"):
        metadata["jupyter"] = {"source_hidden": True}
    shown = {k: v for k, v in cell.attachments.items() if f"attachment:{k}" in source}
    return Cell(cell.cell_type, source, metadata, shown, cell_id)


def _add_points(task: Cell, points: float) -> None:
    heading, _, rest = task.source.partition("\n")
    worth = f"{points:g} point{'' if points == 1 else 's'}" if points else "no points"
    task.source = f"{heading} <small>({worth})</small>\n{rest}"


def _hints(hints: tuple[str, ...]) -> str:
    """Each hint holds the next one folded, so they open one step at a time."""
    opened = (
        f"<details><summary>Hint {number} of {len(hints)}</summary>\n\n{hint}\n\n"
        for number, hint in enumerate(hints, 1)
    )
    return "".join(opened) + "</details>" * len(hints)


def _summary(solution: Solution) -> list[Cell]:
    def table(parts: Sequence[Exercise | WrittenQuestion]) -> str:
        rows = "".join(
            f'        "{p.id}": ({json.dumps(p.title, ensure_ascii=False)}, {p.points:g}),\n'
            for p in parts
        )
        return f"{{\n{rows}    }}" if rows else "{}"

    source = f"# Run this cell to sum up the lab\n{_READY}\nlab.summary(\n"
    source += f"    {table(solution.exercises)},\n    written={table(solution.questions)},\n)"
    metadata = {"jupyter": {"source_hidden": True}, **_FIXED}
    return [
        Cell("markdown", "## Sum up and hand in", id="summary-heading"),
        Cell("code", source, metadata, id="summary-table"),
    ]
