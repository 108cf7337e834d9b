"""Every file that was handed in: whose it is, and its cells or the reason that it has none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from contextlab.errors import BadInput
from contextlab.files import decode, digest
from contextlab.grading.intake import companions, naming
from contextlab.grading.intake.archive import Entry, entries, is_clutter
from contextlab.grading.intake.companions import Other
from contextlab.grading.intake.layout import Layout, Parts
from contextlab.grading.intake.naming import Owner
from contextlab.grading.intake.notebook import Cell, read_notebook

NOT_A_NOTEBOOK = "not a notebook"
_COMPANION = "not graded itself, but there for its notebook to use"
# Loose among the notebooks, these are the instructor's notes rather than somebody's work.
_NOTES = (".txt", ".md", ".csv", ".xls", ".xlsx", ".yml")


@dataclass(frozen=True)
class Upload:
    path: str
    owner: Owner | None = None
    # Why a file that should be a notebook is none.
    problem: str = ""
    # Why a file was not expected to be one.
    set_aside: str = ""
    # See `Place.series`.
    series: str | None = ""
    # Of the cells, so that the same work is known when it comes again.
    digest: str = ""
    cells: tuple[Cell, ...] | None = None
    # Of the build that the notebook came from, if it still says.
    stamp: str = ""
    # What was handed in beside it, by each file's path from the notebook's folder.
    files: Mapping[str, bytes] = field(default_factory=dict)


class Intake(NamedTuple):
    uploads: list[Upload]
    layout: str


def read_uploads(
    source: Path, out: Path, lab_names: Iterable[str] = (), layout: str = "auto"
) -> Intake:
    usernames: dict[str, str] = {}
    found = [(entry, _read(entry, usernames)) for entry in entries(source, skip=out)]
    work = [(entry, upload) for entry, upload in found if not is_clutter(entry.parts)]
    notebooks = [entry.parts for entry, upload in work if not upload.set_aside]
    others = [_path(entry) for entry, upload in work if upload.set_aside]
    recognised = Layout(source, notebooks, others, usernames, lab_names, layout)
    owned = [(entry, _owned(entry, upload, recognised)) for entry, upload in found]
    return Intake(_with_companions(owned, recognised), str(recognised))


def _path(entry: Entry) -> Parts:
    return (*entry.parts, "") if entry.is_empty_folder else entry.parts


def _owned(entry: Entry, upload: Upload, layout: Layout) -> Upload:
    place = layout.place(_path(entry))
    above = _path(entry)[: -len(place.inside) or None]
    name = entry.parts[-1].lower()
    is_note = not place.inside and (name.endswith(_NOTES) or name.startswith("readme"))
    if is_clutter(above) or (upload.set_aside and is_note and not place.owner.lms):
        return upload
    return replace(upload, owner=place.owner, series=place.series)


def _with_companions(found: Sequence[tuple[Entry, Upload]], layout: Layout) -> list[Upload]:
    uploads = [upload for _, upload in found]
    places = [layout.place(_path(entry)) for entry, _ in found]
    loose: dict[Parts, dict[int, Sequence[Cell]]] = defaultdict(dict)
    for at, (entry, upload) in enumerate(found):
        if upload.cells and not places[at].inside:
            loose[entry.parts[:-1]][at] = upload.cells
    own: dict[str, list[Other]] = defaultdict(list)
    given: dict[int, dict[str, Entry]] = defaultdict(dict)
    for at, (entry, upload) in enumerate(found):
        if upload.set_aside != NOT_A_NOTEBOOK:
            continue
        name, near = entry.parts[-1], loose[entry.parts[:-1]]
        if places[at].inside:
            own[places[at].owner.learner].append(Other(entry, places[at]))
        elif (user := companions.sole_user(name, [*near.values()])) is not None:
            given[[*near][user]][name] = entry
            uploads[at] = replace(upload, owner=uploads[[*near][user]].owner)
    for at, (upload, place) in enumerate(zip(uploads, places, strict=True)):
        if upload.cells:
            given[at] |= companions.beside(place, upload.cells, own[place.owner.learner])
            uploads[at] = replace(upload, files=companions.read_within_limits(given[at]))
    used = {id(given[at][name]) for at, upload in enumerate(uploads) for name in upload.files}
    return [
        replace(upload, set_aside=_COMPANION) if id(entry) in used else upload
        for (entry, _), upload in zip(found, uploads, strict=True)
    ]


def _read(entry: Entry, usernames: dict[str, str]) -> Upload:
    name, path = entry.parts[-1], "/".join(entry.parts)
    if ".ipynb_checkpoints" in entry.parts:
        return Upload(path, set_aside="a checkpoint")
    if is_clutter(entry.parts):
        return Upload(path, set_aside="a system file")
    if entry.is_empty_folder:
        return Upload(path, set_aside="an empty folder")
    if naming.is_receipt(name):
        with suppress(BadInput):
            usernames |= naming.receipt_username(name, decode(entry.read(), name)[:1000])
        return Upload(path, set_aside="a Blackboard receipt")
    # Browsers save `lab.ipynb.json` and `lab.ipynb.txt`, or drop the `.ipynb`.
    expected = name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt", ".zip"))
    if expected or name.lower().endswith((".json", ".txt")) or "." not in name:
        try:
            cells, stamp = read_notebook(entry.read())
        except BadInput as error:
            if expected:
                return Upload(path, problem=str(error))
        else:
            sources = [cell.source for cell in cells]
            return Upload(path, digest=digest(sources, 16), cells=cells, stamp=stamp)
    return Upload(path, set_aside=NOT_A_NOTEBOOK)
