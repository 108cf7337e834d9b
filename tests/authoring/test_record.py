"""`contextlab record`, on a real model."""

import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from contextlab.authoring import record
from contextlab.cli import record as command
from contextlab.errors import BadInput

NAME = "01_tokens"


def asking(path, question):
    source = f"""import contextlab as cl
from contextlab.lesson import Lesson
lesson = Lesson({NAME!r})
cl.Chat(lesson.model, 512, 2).send([{{"role": "user", "content": {question!r}}}])"""
    nbformat.write(new_notebook(cells=[new_code_cell(source)]), path)
    return path


@pytest.mark.live
def test_an_older_copys_calls_are_recorded_too(gemma, ollama_server, tmp_path, monkeypatch):
    for folder in ("NOTEBOOKS", "RECORDINGS"):
        monkeypatch.setattr(record, folder, tmp_path)
    asking(tmp_path / f"{NAME}.ipynb", "New?")
    older = asking(tmp_path / "older.ipynb", "Old?")
    record.record(NAME, ollama_server, gemma, fresh=True, older=older)
    calls = json.loads((tmp_path / f"{NAME}.json").read_bytes())["calls"]
    asked = " ".join(call["request_begins"] for call in calls if call["what"] == "/api/chat")
    assert "New?" in asked and "Old?" in asked


def test_an_older_copy_belongs_to_one_lesson(tmp_path):
    with pytest.raises(BadInput, match="Name that lesson"):
        command.command(also=tmp_path)
