"""Make a lesson's recording from a real run, and its saved outputs from that recording."""

import os
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from contextlab.errors import ContextlabError
from contextlab.files import read_text, write_atomically
from contextlab.knobs import STRICT
from contextlab.lesson import RECORD_TO
from contextlab.models.client import Client
from contextlab.models.recording import RECORDINGS, Recording
from contextlab.syllabus.outlines import NOTEBOOKS
from contextlab.views.base import WIDGET_MIME


def execute(path: Path, **variables: str) -> nbformat.NotebookNode:
    """Run a lesson in a fresh kernel, in an empty folder, with these environment variables."""
    notebook: nbformat.NotebookNode = nbformat.reads(read_text(path), as_version=4)
    runner = NotebookClient(
        notebook, timeout=None, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    with TemporaryDirectory() as folder:
        environment = {**os.environ, "CONTEXTLAB_STATE": folder, STRICT: "1", **variables}
        try:
            runner.execute(env=environment, cwd=folder, stderr=DEVNULL)
        except CellExecutionError as error:
            raise ContextlabError(
                f"{path.name} failed, so its outputs were not saved.\n{error}"
            ) from None
    return notebook


def record(name: str, server: Client, model: str, fresh: bool, older: Path | None = None) -> None:
    """Make the calls that the lesson's recording lacks, or with `fresh` all of its calls.

    `older` is an earlier release's copy of the lesson, which learners replay from the same file.
    """
    path = RECORDINGS / f"{name}.json"
    live = {"CONTEXTLAB_MODE": "live", "OLLAMA_BASE_URL": server.host, "OLLAMA_MODEL": model}

    def run(recording: Path) -> None:
        variables = live | {RECORD_TO: str(recording)}
        execute(NOTEBOOKS / f"{name}.ipynb", **variables)
        if older:  # Its asserts guard the prose of its own day.
            execute(older, **variables | {STRICT: ""})

    if not fresh and Recording.of(path, model, server.version):
        run(path)  # An interrupted run loses no call.
        return
    with TemporaryDirectory() as folder:
        run(made := Path(folder, "recording.json"))
        Recording.open(made).replace(path)


def save_outputs(name: str) -> None:
    path = NOTEBOOKS / f"{name}.ipynb"
    notebook = execute(path, CONTEXTLAB_MODE="recorded")
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # Without its kernel a widget shows an error, so only its static view is saved.
            output.get("data", {}).pop(WIDGET_MIME, None)
    write_atomically(path, nbformat.writes(notebook) + "\n")
