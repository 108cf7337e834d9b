"""The instructor's marks and overrides, in marks.csv. Regrading never changes this file."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from contextlab import sheets
from contextlab.errors import BadInput
from contextlab.files import digest, read_text, write_atomically
from contextlab.sheets import Sheet

FORMAT = 1
# In the exercise column, the first overrides the lab's whole score and the second lowers it.
TOTAL, DEDUCTION = "total", "deduction"
_NEEDED = ("learner", "lab", "exercise", "points")
_COLUMNS = (*_NEEDED, "comment", "criteria", "answer", "format")

Key = tuple[str, str, str]


@dataclass(frozen=True)
class Mark:
    learner: str
    lab: str
    exercise: str
    # None leaves the score alone, for a comment by itself.
    points: float | None
    comment: str = ""
    # The fingerprint of what was marked, so that a resubmission is noticed.
    answer: str = ""
    # The rubric's lines that the answer meets, counted from 1.
    criteria: tuple[int, ...] = ()
    # A deduction's points can be a percentage of the lab's maximum.
    is_percent: bool = False

    @property
    def key(self) -> Key:
        return self.learner, self.lab, self.exercise

    @property
    def typed(self) -> str:
        return sheets.as_text(self.points) + ("%" if self.is_percent else "")


def fingerprint(answer: str) -> str:
    # The letter keeps a spreadsheet from taking it for a number.
    return "x" + digest(answer, 8)


def criteria(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,3}", text)))


def read_points(typed: str, exercise: str) -> tuple[float | None, bool]:
    """The number, if it is a score, and whether it is a percentage. A deduction may be signed."""
    if sheets.plain(exercise) == DEDUCTION:
        amount = sheets.number(typed.removesuffix("%"))
        return None if amount is None else abs(amount), typed.endswith("%")
    points = sheets.number(typed)
    return None if points is None or points < 0 else points, False


def read_marks(path: Path) -> dict[Key, Mark]:
    if not path.exists():
        return {}
    sheet = _sheet(read_text(path, sheets.MAX_SHEET_BYTES), path)
    marks: dict[Key, Mark] = {}
    for line, cells in sheet.rows.items():
        mark = _mark(_fields(sheet, cells), f"{path}, line {line}")
        if mark and marks.setdefault(mark.key, mark) != mark:
            raise BadInput(f"{path}, line {line}: {' '.join(mark.key)} is marked twice. Keep one.")
    return marks


def _sheet(text: str, path: Path) -> Sheet:
    wanted = f"the columns {', '.join(_NEEDED)}"
    sheet = sheets.parse(text, path, lambda titles: set(_NEEDED) <= set(titles), wanted)
    if repeated := [title for title in _COLUMNS if sheet.titles.count(title) > 1]:
        raise BadInput(f"{path} has two columns called {repeated[0]}. Remove one.")
    return sheet


def _fields(sheet: Sheet, cells: list[str]) -> dict[str, str]:
    return dict(zip(sheet.titles, (sheets.from_text(c.strip()) for c in cells), strict=True))


def _key(row: dict[str, str]) -> Key:
    learner, lab, exercise = (unicodedata.normalize("NFC", row[name]) for name in _NEEDED[:3])
    return learner, lab, exercise


def _mark(row: dict[str, str], where: str) -> Mark | None:
    if sheets.number(row.get("format") or str(FORMAT)) != FORMAT:
        raise BadInput(f"{where}: format {row['format']} is not {FORMAT}. Update contextlab.")
    points, is_percent = read_points(row["points"], row["exercise"])
    comment = row.get("comment", "").replace("\r\n", "\n")
    if row["points"] and points is None:
        raise BadInput(
            f"{where}: {row['points']!r} is not a score. Write a number such as 1.5. "
            f"To take points off, write {DEDUCTION} as the exercise."
        )
    if points is None and not comment:
        return None
    if not all(_key(row)):
        raise BadInput(f"{where}: a mark needs a learner, a lab and an exercise. Fill them in.")
    met = criteria(row.get("criteria", ""))
    return Mark(*_key(row), points, comment, row.get("answer", ""), met, is_percent)


def _cells(mark: Mark) -> tuple[object, ...]:
    met = " ".join(f"#{number}" for number in mark.criteria)
    return *mark.key, mark.typed, mark.comment, met, mark.answer, FORMAT


def write_marks(path: Path, marks: Iterable[Mark]) -> None:
    write_atomically(path, sheets.write([_COLUMNS, *map(_cells, marks)]).encode("utf-8-sig"))


def save_mark(path: Path, mark: Mark) -> None:
    """Changes one mark's row, or clears it if the mark is empty. All else stays as it was typed."""
    text = read_text(path, sheets.MAX_SHEET_BYTES) if path.exists() else ",".join(_COLUMNS)
    sheet = _sheet(text, path)
    lines = csv.reader(
        io.StringIO(text, newline=""), delimiter=sheet.separator, skipinitialspace=True
    )
    above = list(takewhile(lambda line: line != sheet.header, lines))
    missing = [title for title in _COLUMNS if title not in sheet.titles]
    sheet.header += missing
    rows = [cells + [""] * len(missing) for cells in sheet.rows.values()]
    own = [row for row in rows if _key(_fields(sheet, row)) == mark.key]
    if not own:
        own = [[""] * len(sheet.header)]
        rows += own
    values = dict(zip(_COLUMNS, map(sheets.as_text, _cells(mark)), strict=True))
    if sheet.has_decimal_commas:
        values["points"] = values["points"].replace(".", ",")
    for row in own:
        row[:] = [values.get(title, cell) for title, cell in zip(sheet.titles, row, strict=True)]
        has_notes = any(cell for title, cell in _fields(sheet, row).items() if title not in values)
        if mark.points is None and not mark.comment and not has_notes:
            rows.remove(row)
    # Not through `sheets.write`, which would turn the instructor's own formulas into text.
    written = io.StringIO()
    csv.writer(written, delimiter=sheet.separator).writerows([*above, sheet.header, *rows])
    write_atomically(path, written.getvalue().encode("utf-8-sig"))
