"""Where the course's files are, and how files are read and written."""

import hashlib
import json
import os
from codecs import BOM_UTF8, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from contextlab.errors import BadInput, NewerFormat

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries the course inside the package; a checkout keeps it beside src/.
COURSE = _PACKAGE / "course" if (_PACKAGE / "course").is_dir() else _PACKAGE.parents[1]
DATA = COURSE / "data"

MAX_FILE_BYTES = 500_000_000
MAX_ENTRIES = 100_000

T = TypeVar("T")


def home() -> Path:
    """The per-user folder for settings and the private server's state."""
    from platformdirs import user_data_path

    return Path(os.environ.get("CONTEXTLAB_HOME") or user_data_path("contextlab", appauthor=False))


class Decoded(NamedTuple):
    text: str
    encoding: str


def decoded(data: bytes, name: object) -> Decoded:
    """By the byte order mark, else as UTF-8, else as Windows-1252."""
    # Unlike a statistical detector, this never takes valid UTF-8 for something else.
    from bs4.dammit import UnicodeDammit

    if data in (b"", BOM_UTF8, BOM_UTF16_LE):  # It takes an empty text for a failure.
        return Decoded("", "utf-8")
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if found.unicode_markup is None or found.contains_replacement_characters:
        raise BadInput(f"{name} is not text in any known encoding. Save it as UTF-8.")
    return Decoded(found.unicode_markup, found.original_encoding or "utf-8")


def decode(data: bytes, name: object) -> str:
    return decoded(data, name).text


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> bytes:
    """A user's file, refused if it holds more than `limit` bytes."""
    path = Path(path)
    too_large = BadInput(f"{path} is over the limit of {limit / 1e6:g} MB. Split it into parts.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            # A pipe reports no size, so the read itself is bounded too.
            data = file.read() if path.is_file() else file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > limit:
        raise too_large
    return data


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def read_stored(
    path: Path, build: Callable[[Any], T], remedy: str, newest: int = 1, limit: int = MAX_FILE_BYTES
) -> T:
    """What `build` makes of a JSON file of ours, whose `format` is at most `newest`."""
    data = read_bytes(path, limit)
    try:
        stored = json.loads(data)
        if stored["format"] <= newest:
            return build(stored)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        raise BadInput(f"{path} is damaged. {remedy}") from None
    raise NewerFormat(f"{path} was saved by a newer contextlab. Update contextlab.")


def digest(content: object, length: int = 64) -> str:
    """The start of the SHA-256 of bytes, of a text, or of any other value's JSON."""
    if not isinstance(content, bytes | str):
        content = json.dumps(content, sort_keys=True)
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


class Found(NamedTuple):
    """One thing in a folder. `name` is its path from there, and `why` what made it unreadable."""

    name: str
    path: Path
    kind: Literal["file", "link", "special", "closed folder", "empty folder", "unreadable"]
    why: str = ""


def walk(folder: Path, enters: Callable[[Path], bool] = lambda _: True) -> Iterator[Found]:
    """All that a folder holds, in order. No link is followed, so nothing comes from outside it."""
    waiting, seen = [folder], 0
    while waiting:
        path = waiting.pop()
        name = path.relative_to(folder).as_posix()
        try:
            if path != folder and (path.is_symlink() or getattr(path, "is_junction", bool)()):
                yield Found(name, path, "link")
            elif not path.is_dir():
                yield Found(name, path, "file" if path.is_file() else "special")
            elif path != folder and not enters(path):
                yield Found(name, path, "closed folder")
            elif children := sorted(path.iterdir(), reverse=True):
                waiting += children
                seen += len(children)
            elif path != folder:
                yield Found(name, path, "empty folder")
        except OSError as error:
            yield Found(name, path, "unreadable", str(error.strerror))
        if seen > MAX_ENTRIES:
            raise BadInput(
                f"{folder} is over the limit of {MAX_ENTRIES:,} files. Use a part of it."
            )


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that an interrupted write leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)  # A full disk names no file, and other faults name the draft.
        raise
    finally:
        draft.unlink(missing_ok=True)
