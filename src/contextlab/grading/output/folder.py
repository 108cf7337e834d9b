"""The output folder: it replaces and removes only the files that grading wrote there."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from contextlab.errors import BadInput
from contextlab.files import digest, read_stored, write_atomically

_DIGITS = 16
FORMAT = 1
GRADEBOOK = "gradebook.csv"
_OURS = ("grades.csv", "files.csv", GRADEBOOK, "report.html", "feedback", "gradescope")


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks = path / "marks.csv"
        self.state = path / ".grading"
        self.class_file = self.state / "class.json"
        self._list = self.state / "written.json"
        if not self.state.is_dir():
            self.require_ours(name for name in _OURS if name != GRADEBOOK)

    def has_written(self, name: str) -> bool:
        return name in self._written() and (self.path / name).exists()

    def require_ours(self, names: Iterable[str]) -> None:
        written = self._written()
        for name in names:
            if name not in written and (self.path / name).exists():
                raise BadInput(
                    f"{self.path / name} was not written by grading. "
                    "Move it, or choose another --out."
                )

    def replace(self, files: Mapping[str, bytes]) -> list[str]:
        """Writes `files`, and removes earlier ones that are no longer true.

        A filled gradebook stays until there is a new one. Returns what the user should be told.
        """
        self.require_ours(files)
        earlier, said = self._written(), []
        now = {name: digest(content, _DIGITS) for name, content in files.items()}
        if GRADEBOOK in earlier:
            now.setdefault(GRADEBOOK, earlier[GRADEBOOK])
        changed = [name for name in files if not self._holds(name, now[name])]
        stale = earlier.keys() - now.keys()
        for name in [*changed, *stale]:
            if (
                earlier.get(name)
                and (self.path / name).is_file()
                and not self._holds(name, earlier[name])
            ):
                said.append(f"You had edited {name}. Your copy is now {self._put_aside(name)}.")
        # If this is interrupted, the files that were being changed are ours, whatever they hold.
        self._record(earlier | dict.fromkeys(changed, ""))
        for name in stale:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):
                for folder in Path(name).parents[:-1]:
                    (self.path / folder).rmdir()
        for name in changed:
            write_atomically(self.path / name, files[name])
        self._record(now)
        return said

    def _holds(self, name: str, written: str) -> bool:
        path = self.path / name
        return path.is_file() and digest(path.read_bytes(), _DIGITS) == written

    def _put_aside(self, name: str) -> Path:
        path = self.path / name
        copies = (path.with_stem(f"{path.stem} (edited {number})") for number in count(1))
        return path.rename(next(copy for copy in copies if not copy.exists()))

    def _written(self) -> dict[str, str]:
        """Each file that grading wrote, with its digest where that is known."""

        def ours(stored: Any) -> dict[str, str]:
            paths = {name: Path(name).parts for name in stored["files"]}
            return {
                name: stored.get("digests", {}).get(name, "")
                for name, parts in paths.items()
                if parts[0] in _OURS and ".." not in parts
            }

        with suppress(BadInput):
            return read_stored(self._list, ours, "", FORMAT)
        return {}

    def _record(self, digests: Mapping[str, str]) -> None:
        stored = {"format": FORMAT, "files": sorted(digests), "digests": digests}
        write_atomically(self._list, json.dumps(stored))
