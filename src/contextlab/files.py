"""Where the course's files are, and how files are read and written."""

import os
from pathlib import Path

from contextlab.errors import BadInput

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries the course inside the package; a checkout keeps it beside src/.
COURSE = _PACKAGE / "course" if (_PACKAGE / "course").is_dir() else _PACKAGE.parents[1]
DATA = COURSE / "data"

MAX_FILE_BYTES = 500_000_000


def home() -> Path:
    """The per-user folder for settings and the private server's state."""
    from platformdirs import user_data_path

    return Path(os.environ.get("CONTEXTLAB_HOME") or user_data_path("contextlab", appauthor=False))


def decode(data: bytes, name: str) -> str:
    """UTF-8 bytes as text, with or without a byte order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> str:
    """A user's UTF-8 file, refused if it holds more than `limit` bytes."""
    path = Path(path)
    too_large = BadInput(f"{path} is over the limit of {limit / 1e6:g} MB. Split it into parts.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            # A pipe reports no size, so the read itself is bounded too.
            data = file.read() if path.is_file() else file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise too_large
    return decode(data, str(path))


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
    finally:
        draft.unlink(missing_ok=True)
