"""Runs many submissions side by side, saving each result so that a later run can resume."""

import json
import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, suppress
from dataclasses import astuple, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from contextlab.errors import BadInput, Unavailable
from contextlab.files import digest, read_stored, write_atomically
from contextlab.grading.intake.handout import Handout
from contextlab.grading.isolation import sandbox
from contextlab.grading.isolation.limits import Limits
from contextlab.grading.running.execution import Execution, Job, Result
from contextlab.lab.result import Feedback
from contextlab.tokens.huggingface import COURSE_TOKENIZERS
from contextlab.tokens.openai import encoding_name

FORMAT = 1

_ALWAYS_WARM = (
    "import contextlab; contextlab.tokenizer('o200k_base')",
    "from contextlab.teaching.check_samples import declaration; declaration()",
)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    seed: str = "0"
    limits: Limits = field(default_factory=Limits)
    trust: bool = False
    jobs: int | None = None
    fresh: bool = False


def run_all(
    jobs: Sequence[Job], settings: Settings, saved: Path, private: Iterable[Path]
) -> tuple[list[Result], int]:
    """Each job's result, and how many of them an earlier run had saved in the folder `saved`."""
    common = (
        FORMAT,
        version("contextlab"),
        settings.seed,
        settings.trust,
        astuple(settings.limits),
    )
    paths = [saved / f"{_digest(common, job)}.json" for job in jobs]
    results = {} if settings.fresh else {path: found for path in paths if (found := _load(path))}
    reused = sum(path in results for path in paths)
    waiting = {path: job for path, job in zip(paths, jobs, strict=True) if path not in results}
    if waiting:
        for path, result in _run(waiting, settings, private):
            results[path] = result
            write_atomically(path, json.dumps({"format": FORMAT, **vars(result)}))
    return [results[path] for path in paths], reused


def _digest(common: object, job: Job) -> str:
    lab, cells, files = job
    parts = [
        [cell.source for cell in lab.model_cells()],
        [astuple(cell) for cell in cells],
        {name: digest(content) for name, content in sorted(files.items())},
    ]
    return digest(json.dumps([common, lab.name, parts]), 32)


def _load(path: Path) -> Result | None:
    def build(stored: Any) -> Result:
        feedback = {key: Feedback(*parts) for key, parts in stored["feedback"].items()}
        return Result(feedback, stored["concerns"], stored.get("scores", {}))

    with suppress(BadInput):  # It is then run again.
        return read_stored(path, build, "", FORMAT)
    return None


def _run(
    waiting: dict[Path, Job], settings: Settings, private: Iterable[Path]
) -> Iterator[tuple[Path, Result]]:
    labs = list(dict.fromkeys(job.lab for job in waiting.values()))
    cancelled = threading.Event()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with (
        Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as progress,
        ThreadPoolExecutor(settings.jobs or _cores()) as pool,
        _launcher(list(waiting.values()), settings, private) as launch,
    ):

        def run(job: Job) -> Result:
            return Execution(job, settings.limits, settings.seed).result(launch, cancelled)

        bar = progress.add_task("Grading", total=len(waiting))
        try:
            # A fault of the lab or of this machine must not turn into a class full of zeros.
            models = pool.map(run, [Job(lab, lab.model_cells(), {}) for lab in labs])
            futures = {pool.submit(run, job): path for path, job in waiting.items()}
            for lab, result in zip(labs, models, strict=True):
                _require_full_marks(lab, result)
            for future in as_completed(futures):
                yield futures[future], future.result()
                progress.advance(bar)
        finally:
            cancelled.set()
            pool.shutdown(wait=False, cancel_futures=True)


def _launcher(
    jobs: Sequence[Job], settings: Settings, private: Iterable[Path]
) -> AbstractContextManager[sandbox.Launcher]:
    if settings.trust:
        return sandbox.trusted(settings.limits)
    return sandbox.sandboxed(settings.limits, _warm_statements(jobs), private)


def require_isolation(settings: Settings) -> None:
    if not settings.trust and (problem := sandbox.sandbox_problem()):
        raise Unavailable(
            f"{problem} Nothing was run. If you would run these notebooks yourself, with your "
            "own files and network open to them, add --trust-submissions."
        )


def _warm_statements(jobs: Sequence[Job]) -> list[str]:
    """The imports and tokenizers that these labs name, to be loaded once for the whole class."""
    labs = dict.fromkeys(job.lab for job in jobs)
    sources = [s for lab in labs for s in (*lab.solution.setup, *_tests(lab))]
    code = "\n".join(sources)
    # A learner's code only chooses among the course's tokenizers, and is never run here.
    written = "\n".join([code, *(c.source for job in jobs for c in job.cells if c.is_code)])
    quoted = set(re.findall(r"""["']([\w.-]+)["']""", written))
    chosen = sorted({*filter(None, map(encoding_name, quoted)), *quoted & COURSE_TOKENIZERS.keys()})
    statements = [
        *_ALWAYS_WARM,
        *(f"import {name}" for name in re.findall(r"^ *(?:from|import) ([\w.]+)", code, re.M)),
        *re.findall(r"^ *(from [\w.]+ import [\w, ]+)$", code, re.M),
        *(f"from contextlab import {name}" for name in re.findall(r"\bcl\.(\w+)", code)),
        *(f"import contextlab; contextlab.tokenizer({name!r})" for name in chosen),
    ]
    return list(dict.fromkeys(statements))


def _tests(lab: Handout) -> list[str]:
    return [exercise.test for exercise in lab.solution.exercises]


def _require_full_marks(lab: Handout, result: Result) -> None:
    for key, found in result.feedback.items():
        if found.state != "passed":
            raise BadInput(
                f"The solution to {key} in {lab.name} fails its own test here, so nobody was "
                f"graded. Mend the solution, or raise the limit that it hit.\n{found}"
            )
