"""An illustration of a coding agent's request: what it carries, and what a day's work adds."""

import base64
import io
import json
import re
from textwrap import wrap
from typing import NamedTuple

from contextlab import api, names
from contextlab.context.count import count
from contextlab.context.load.conversations import parse
from contextlab.context.messages import Message
from contextlab.context.meter import Meter
from contextlab.errors import BadInput
from contextlab.files import DATA, read_text
from contextlab.provenance import Source

FOLDER = DATA / "agent"
SOURCE = Source("illustration", "an agent's texts, written for this course; counted for gpt-4o")
MAX_CHARACTERS = 1_000_000

_TEXTS = {"instructions": "instructions.md", "project notes": "project.md", "skills": "skills.md"}
# A question may well begin with a bracket. Only these keys show that a request was meant.
_REQUEST_KEY = re.compile(r"""["'](role|messages|input|contents|conversations|mapping)["']\s*:""")
_SERVERS = ("code_host", "tracker", "browser", "monitoring", "database")


def texts() -> dict[str, str]:
    """What goes into the system prompt."""
    return {name: read_text(FOLDER / file) for name, file in _TEXTS.items()}


def toolboxes() -> dict[str, list[Message]]:
    """The agent's own tools, and those of each MCP server."""
    files = {"built-in tools": "built_in"} | {f"MCP {s.replace('_', ' ')}": s for s in _SERVERS}
    return {
        name: json.loads(read_text(FOLDER / "tools" / f"{file}.json"))
        for name, file in files.items()
    }


def file_read(number: int) -> list[Message]:
    """A call and its result. One 300-line file stands for every file."""
    lines = read_text(DATA / "texts" / "python_300_lines.txt").splitlines()
    numbered = "\n".join(f"{at:>6}\t{line}" for at, line in enumerate(lines, 1))
    return _exchange(f"read_{number}", "read_file", {"path": f"shop/file_{number}.py"}, numbered)


def log_read(number: int) -> list[Message]:
    """A call and its result: 1,000 lines from a run of the tests."""
    lines = (
        f"2026-10-24T09:{n // 60:02}:{n % 60:02}Z tests/test_orders.py::test_total[case{n}] "
        f"PASSED ({n * 37 % 900} ms)"
        for n in range(1000)
    )
    return _exchange(
        f"log_{number}", "code_host__get_run_log", {"run_id": number}, "\n".join(lines)
    )


def screenshot(width: int, height: int) -> Message:
    """A content block with a blank picture. What it shows makes no difference to its cost."""
    from PIL import Image

    if min(width, height) < 1:
        raise BadInput(f"A picture of {width} by {height} has no pixels. Make it larger.")
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    return {"type": "image_url", "image_url": {"url": _data_url("image/png", file)}}


def pdf(*pages: str) -> Message:
    """A content block with a PDF of these pages, each of plain ASCII text."""
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def held(**entries: object) -> DictionaryObject:
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    font = held(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    writer, file = PdfWriter(), io.BytesIO()
    for text in pages:
        page, drawing = writer.add_blank_page(595, 842), ContentStream(None, None)
        lines = (f"<{line.encode('ascii', 'replace').hex()}> '" for line in wrap(text, 100))
        drawing.set_data(f"BT /Text 10 Tf 14 TL 60 790 Td {' '.join(lines)} ET".encode())
        page[NameObject("/Resources")] = held(Font=held(Text=font))
        page.replace_contents(drawing)
    writer.write(file)
    return {"type": "file", "file": {"file_data": _data_url("application/pdf", file)}}


def _data_url(media_type: str, file: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(file.getvalue()).decode()}"


def _exchange(call_id: str, tool: str, arguments: Message, result: str) -> list[Message]:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"id": call_id, "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


class Asked(NamedTuple):
    tokens: int
    read_as: str


class Scales:
    """Weighs the agent's parts once, so that any mixture of them is a sum."""

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self._texts = {
            name: meter.message({"role": "system", "content": text})
            for name, text in texts().items()
        }
        self._file, self._log = (sum(map(meter.message, read(1))) for read in (file_read, log_read))
        # The list of tools is framed once, however many boxes add to it.
        self.framing = meter.around(toolboxes()["built-in tools"])
        self._boxes = {name: meter.tools(held) - self.framing for name, held in toolboxes().items()}

    @property
    def choices(self) -> dict[str, int]:
        """What can be switched off, and the tokens that each saves."""
        return self._texts | self._boxes

    def parts(self, chosen: list[str], files: int, logs: int) -> dict[str, int]:
        boxes = {name: tokens for name, tokens in self._boxes.items() if name in chosen}
        if boxes:
            boxes[next(iter(boxes))] += self.framing
        return {
            "system prompt": sum(self._texts.get(name, 0) for name in chosen),
            "built-in tools": boxes.pop("built-in tools", 0),
            "MCP tools": sum(boxes.values()),
            "files": files * self._file,
            "logs": logs * self._log,
        }

    def ask(self, text: str) -> Asked:
        """A question with its markers, or a whole request as JSON, for the model that it names."""
        if len(text) > MAX_CHARACTERS:
            raise BadInput(f"This takes {MAX_CHARACTERS:,} characters. Use `contextlab inspect`.")
        read_as = "one message, with its markers"
        if text.lstrip().startswith(("{", "[")) and _REQUEST_KEY.search(text):
            try:
                first, *others = parse(text, "it")
            except BadInput as error:
                read_as = f"one message, and not as a request ({error})"
            else:
                counted = api.count(first)
                which = f"the first of {len(others) + 1:,} requests" if others else "a request"
                held = f"messages: {len(first.messages):,}, tools: {len(first.tools):,}"
                unseen = f". Not counted: {'; '.join(counted.unseen)}" if counted.unseen else ""
                return Asked(
                    counted.total, f"{which} for {names.of_request(first)} ({held}){unseen}"
                )
        return Asked(count([{"role": "user", "content": text}], self.meter).total, read_as)
