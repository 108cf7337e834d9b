"""A learner's own copy of the course. A file that they changed is never touched."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from contextlab.errors import BadInput, NewerFormat
from contextlab.files import COURSE, DATA, digest, read_stored, write_atomically
from contextlab.syllabus.progress import STATE_FOLDER

FORMAT = 2
FIRST_LESSON = "notebooks/00_start_here.ipynb"

_MANIFEST = Path(STATE_FOLDER, "files.json")

Given = dict[str, list[str]]  # the fingerprint of each version of each file that we handed over


@dataclass
class Update:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    beside: dict[str, str] = field(default_factory=dict)  # an edited file, and its newer version

    def lines(self) -> Iterator[str]:
        if self.added or self.updated:
            yield f"Added {len(self.added)} files and updated {len(self.updated)}."
        for name, newer in self.beside.items():
            yield f"You changed {name}, so it stays as it is. Its newer version is {newer}."


def update(folder: Path, with_solutions: bool = False) -> Update:
    """Add what is missing, renew what is unedited, and put the newer version beside the rest."""
    if folder.resolve() == COURSE:
        raise BadInput("That folder holds the course's originals. Name another, such as my-course.")
    given, done = _given(folder / _MANIFEST), Update()
    for name, content in _course_files(with_solutions):
        ours, earlier = fingerprint(content), given.setdefault(name, [])
        target = folder / name
        theirs = _fingerprint_of(target)
        if theirs is None or (theirs != ours and theirs in earlier):
            write_atomically(target, content)
            (done.updated if theirs else done.added).append(name)
        elif theirs != ours and ours not in earlier:
            newer = _place_beside(target, [*earlier, ours])
            if _fingerprint_of(newer) != ours:
                write_atomically(newer, content)
                done.beside[name] = newer.relative_to(folder).as_posix()
        if ours not in earlier:
            earlier.append(ours)
    write_atomically(folder / _MANIFEST, json.dumps({"format": FORMAT, "files": given}, indent=1))
    return done


def fingerprint(content: bytes) -> str:
    """Of a notebook, only what a learner can write counts: running it changes nothing here."""
    try:
        cells = [
            (cell["cell_type"], "".join(cell["source"]), cell.get("attachments") or None)
            for cell in json.loads(content)["cells"]
        ]
        # Shift+Enter in the last cell adds an empty one.
        content = json.dumps([cell for cell in cells if cell[1].strip() or cell[2]]).encode()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return digest(content)


def _fingerprint_of(path: Path) -> str | None:
    if path.is_symlink() or path.is_dir():
        return "the learner's own"
    return fingerprint(path.read_bytes()) if path.exists() else None


def _place_beside(edited: Path, unedited: list[str]) -> Path:
    names = (f"{edited.stem}.new{n if n > 1 else ''}{edited.suffix}" for n in count(1))
    places = map(edited.with_name, names)
    return next(path for path in places if _fingerprint_of(path) in (None, *unedited))


def _given(manifest: Path) -> Given:
    try:
        return read_stored(manifest, _migrated, "", FORMAT)
    except NewerFormat:
        raise
    except BadInput:
        return {}  # Then every file that differs counts as the learner's.


def _migrated(stored: Any) -> Given:
    if stored["format"] == FORMAT:
        return {name: list(versions) for name, versions in stored["files"].items()}
    # Format 1 held the hash of each whole file, and this table gives that file's fingerprint.
    known = json.loads((DATA / "manifest_1_fingerprints.json").read_bytes())
    return {name: [known.get(whole, whole)] for name, whole in stored["files"].items()}


def _course_files(with_solutions: bool) -> Iterator[tuple[str, bytes]]:
    if with_solutions and not (COURSE / "solutions").is_dir():
        raise BadInput("This copy of contextlab has no solutions. Install it from its repository.")
    for part in ("notebooks", "labs", *(["solutions"] if with_solutions else [])):
        for path in sorted((COURSE / part).glob("[!.]*.*")):
            content = path.read_bytes()
            is_lesson = part == "notebooks" and path.suffix == ".ipynb"
            yield f"{part}/{path.name}", _without_outputs(content) if is_lesson else content


def _without_outputs(content: bytes) -> bytes:
    """Saved outputs would give away the answer to each prediction."""
    notebook = json.loads(content)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def default_folder() -> Path:
    """The workspace that we are in, or else my-course."""
    here = Path.cwd()
    around = (folder for folder in (here, *here.parents) if (folder / _MANIFEST).is_file())
    return next(around, Path("my-course"))
