"""Weigh a text file or a folder, and name whatever is left out."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from contextlab.errors import BadInput
from contextlab.files import MAX_FILE_BYTES, decode

MAX_ENTRIES = 100_000

_NOT_ENTERED = {
    **dict.fromkeys((".git", ".hg", ".svn", ".jj"), "version control"),
    **dict.fromkeys(("node_modules", ".venv", ".tox", "site-packages"), "installed packages"),
    **dict.fromkeys(
        ("__pycache__", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
        "cache",
    ),
}
_SNIFFED = 8192
_CHUNK = 1_000_000
# No token of OpenAI's runs from the end of a line, or from a word, on into the next word.
_SEAM = re.compile(r"(?<=\n)(?=\w)|(?<=\w)(?= \w)")


@dataclass(frozen=True)
class Weight:
    """Tokens by file, largest first, and the reason for each thing that was not weighed."""

    files: dict[str, int]
    left_out: dict[str, str]

    @property
    def total(self) -> int:
        return sum(self.files.values())


def weigh_text(text: str, count: Callable[[str], int]) -> int:
    """In chunks, since the ids of a long text take ten times the memory of the text."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    tokens = start = 0
    while seam := _SEAM.search(text, min(start + _CHUNK, len(text))):
        tokens += count(text[start : seam.start()])
        start = seam.start()
    return tokens + count(text[start:])


def why_not_text(path: Path) -> str | None:
    """Judged by the start of a regular file."""
    with path.open("rb") as file:
        start = file.read(_SNIFFED)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "not UTF-8"
    return "binary" if b"\0" in start or start.startswith(b"%PDF-") else None


def weigh_folder(folder: Path, count: Callable[[str], int]) -> Weight:
    left_out: dict[str, str] = {}
    files = {}
    # Listed first, so that a folder past the limits is refused before anything is counted.
    for name in list(_text_files(folder, left_out)):
        try:
            text = decode((folder / name).read_bytes(), name)
        except OSError as error:
            left_out[name] = f"unreadable ({error.strerror})"
        except BadInput:
            left_out[name] = "not UTF-8"
        else:
            files[name] = weigh_text(text, count)
    by_size = sorted(files.items(), key=lambda file: (-file[1], file[0]))
    return Weight(dict(by_size), dict(sorted(left_out.items())))


def _text_files(folder: Path, left_out: dict[str, str]) -> Iterator[str]:
    waiting, entries, size = [""], 0, 0
    while waiting:
        inside = waiting.pop()
        try:
            with os.scandir(folder / inside) as listed:
                held = list(listed)
        except OSError as error:
            left_out[inside or "./"] = f"unreadable ({error.strerror})"
            continue
        entries += len(held)
        for entry in held:
            if entries > MAX_ENTRIES or size > MAX_FILE_BYTES:
                break
            name = inside + entry.name
            try:
                name += "/" * entry.is_dir(follow_symlinks=False)
                if reason := _reason_to_leave_out(entry):
                    left_out[name] = reason
                elif name.endswith("/"):
                    waiting.append(name)
                else:
                    size += entry.stat().st_size
                    yield name
            except OSError as error:
                left_out[name] = f"unreadable ({error.strerror})"
        if entries > MAX_ENTRIES or size > MAX_FILE_BYTES:
            raise BadInput(
                f"{folder} is over the limit of {MAX_ENTRIES:,} files or "
                f"{MAX_FILE_BYTES / 1e6:g} MB of text. Inspect a folder inside it."
            )


def _reason_to_leave_out(entry: os.DirEntry[str]) -> str | None:
    path = Path(entry.path)
    # Following no link means no loop, nothing counted twice and nothing from outside the folder.
    if entry.is_symlink() or getattr(entry, "is_junction", bool)():
        return "link"
    if entry.is_dir():
        is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
        return "installed packages" if is_environment else _NOT_ENTERED.get(entry.name)
    return why_not_text(path) if entry.is_file() else "not a regular file"
