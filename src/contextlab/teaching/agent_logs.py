"""Lesson 13's real run, as figures, and a learner's own log."""

import json
import os
from pathlib import Path
from random import Random

import msgspec

from contextlab.context.load.logs.formats import parse_log, read_log
from contextlab.errors import BadInput
from contextlab.files import DATA, decode, read_bytes, read_stored, read_text
from contextlab.inspection.logs.results import LogReport
from contextlab.inspection.logs.run import on_log
from contextlab.provenance import Source
from contextlab.teaching.made_up_logs import Row, made_up_log

FOLDER = DATA / "agent_log"
SOURCE = Source("recorded", "the figures of a real Claude Code run, from marot/spotter (MIT)")
MADE_UP = Source("illustration", "a log generated for this course")

_EXPECTED = "Give a log of Claude Code, Codex, Gemini CLI, pi or SWE-agent."


def rows() -> list[Row]:
    """The real run's replies and compaction, row for row, with numbers in place of names."""
    return [json.loads(line) for line in read_text(FOLDER / "rows.jsonl").splitlines()]


def report() -> LogReport:
    """What `contextlab inspect` found in the real run's whole log."""
    remedy = "Install contextlab again."
    return read_stored(FOLDER / "report.json", lambda s: msgspec.convert(s, LogReport), remedy)


def open_log(path: str | os.PathLike[str]) -> LogReport:
    file = Path(os.path.expanduser(os.fspath(path).strip().strip("\"'")))  # noqa: PTH111
    if os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises if the name is too long)
        raise BadInput(f"{file} is a folder. Name one log, or run `contextlab inspect` on it.")
    if log := read_log(file):
        return on_log(log, file)
    return from_bytes(read_bytes(file), str(file))


def from_bytes(data: bytes, name: str) -> LogReport:
    if not (log := parse_log(decode(data, name), name)):
        raise BadInput(f"{name} is not a coding agent's log. {_EXPECTED}")
    return on_log(log, name)


def from_rows(made: list[Row]) -> LogReport:
    return from_bytes("".join(f"{json.dumps(row)}\n" for row in made).encode(), "The rows")


def generated() -> LogReport:
    """Lab 13's run, for a learner who has no log."""
    return from_rows(made_up_log(Random(13), 60, with_text=True))
