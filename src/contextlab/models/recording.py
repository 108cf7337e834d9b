"""Recordings of real runs, and the transports that make and replay them."""

import json
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import httpx

from contextlab.errors import NotRecorded
from contextlab.files import DATA, digest, read_stored, write_atomically
from contextlab.models.transport import LiveTransport

Call = dict[str, Any]

FORMAT = 1
RECORDINGS = DATA / "recordings"
GET_A_MODEL = (
    "Either go back to the course's own values, or get a model with `contextlab model` and "
    "restart the kernel."
)

_PREVIEW = 160
# These are bulky, or hold paths of the machine that recorded.
_NOT_KEPT = ("modelfile", "details", "tensors", "license", "context")


class Recording:
    """The calls of real runs, in order. A call is found by the hash of its whole request.

    A call that was made on another day than `day` holds a date of its own.
    """

    def __init__(self, path: Path, model: str, ollama: str, day: str, calls: list[Call]) -> None:
        self.path, self.model, self.ollama, self.day, self.calls = path, model, ollama, day, calls
        self._places: dict[str, list[int]] = {}
        for at, call in enumerate(calls):
            self._places.setdefault(call["key"], []).append(at)
        self._next = 0
        self._not_reused = set(range(len(calls)))

    @classmethod
    def begin(cls, path: Path, model: str, ollama: str) -> "Recording":
        """Carries on from the file at `path`, if that is of the same model and server."""
        return cls.of(path, model, ollama) or cls(path, model, ollama, _today(), [])

    @classmethod
    def of(cls, path: Path, model: str, ollama: str) -> "Recording | None":
        """The recording at `path`, if there is one of this model on this version of Ollama."""
        found = cls.open(path) if path.is_file() else None
        return found if found and (found.model, found.ollama) == (model, ollama) else None

    @classmethod
    def open(cls, path: Path) -> "Recording":
        def build(stored: Any) -> "Recording":
            return cls(path, stored["model"], stored["ollama"], stored["date"], stored["calls"])

        return read_stored(path, build, "Make it with `contextlab record`.", FORMAT)

    @property
    def dates(self) -> str:
        """When the calls were made: one day, or the first and the last."""
        days = sorted({call.get("date", self.day) for call in self.calls} or {self.day})
        return days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"

    def find(self, what: str, request: Any) -> Call | None:
        """The next such call after the last one replayed, since `/api/ps` and timings vary."""
        places = self._places.get(_key(what, request))
        if not places:
            return None
        at = next((at for at in places if at >= self._next), places[0])
        self._next = at + 1
        return self.calls[at]

    def reuse(self, what: str, request: Any) -> Call | None:
        """A call of an earlier run, which this run need not make again. Each serves once."""
        for at in self._places.get(_key(what, request), []):
            # What is loaded depends on the call before, so that must be the same one.
            if at in self._not_reused and (what != "/api/ps" or at == self._next):
                self._not_reused.remove(at)
                self._next = at + 1
                return self.calls[at]
        return None

    def add(self, what: str, request: Any, **outcome: Any) -> None:
        preview = json.dumps(request, ensure_ascii=False)[:_PREVIEW]
        call = {"key": _key(what, request), "what": what, "request_begins": preview, **outcome}
        self._append(call, _today())
        self._save(self.path)

    def replace(self, path: Path) -> None:
        """Save over an older recording, keeping those of its calls that only older lessons make."""
        if older := Recording.of(path, self.model, self.ollama):
            for call in [call for call in older.calls if call["key"] not in self._places]:
                self._append(call, call.pop("date", older.day))
        self._save(path)

    def _append(self, call: Call, day: str) -> None:
        self._places.setdefault(call["key"], []).append(len(self.calls))
        self.calls.append(call if day == self.day else {**call, "date": day})
        self._next = len(self.calls)

    def _save(self, path: Path) -> None:
        head = json.dumps(
            {"format": FORMAT, "model": self.model, "ollama": self.ollama, "date": self.day}
        )[:-1]
        lines = ",\n".join(
            json.dumps(c, ensure_ascii=False, separators=(",", ":")) for c in self.calls
        )
        write_atomically(path, f'{head}, "calls": [\n{lines}\n]}}\n')

    def remember(self, what: str, request: Any, compute: Callable[[], Any]) -> Any:
        if found := self.find(what, request):
            return found["result"]
        self.add(what, request, result=(result := compute()))
        return result


def _today() -> str:
    return date.today().isoformat()


def _key(what: str, request: Any) -> str:
    return digest([what, request], 24)


def _body(request: httpx.Request) -> Any:
    return json.loads(request.read() or "null")


def _response(call: Call) -> httpx.Response:
    return httpx.Response(call["status"], text="\n".join(map(json.dumps, call["reply"])))


class RecordingTransport(LiveTransport):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        path, body = request.url.path, _body(request)
        if earlier := self._recording.reuse(path, body):
            return _response(earlier)
        response = super().handle_request(request)
        # A verbose show is the model's vocabulary, which is not ours to pass on.
        if path == "/api/tags" or (body and body.get("verbose")) or response.is_server_error:
            return response
        lines = [json.loads(line) for line in response.read().splitlines() if line]
        kept = [{key: v for key, v in line.items() if key not in _NOT_KEPT} for line in lines]
        self._recording.add(path, body, status=response.status_code, reply=kept)
        return response


class ReplayTransport(httpx.BaseTransport):
    def __init__(self, recordings: list[Recording], why: str) -> None:
        self.recordings, self._why = recordings, why

    def find(self, what: str, request: Any) -> Call:
        for recording in self.recordings:
            if found := recording.find(what, request):
                if recording is not self.recordings[0]:  # The first one names the source.
                    self.recordings = [
                        recording,
                        *(r for r in self.recordings if r is not recording),
                    ]
                return found
        raise NotRecorded(f"{self._why}, and this exact request has no recording. {GET_A_MODEL}")

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return _response(self.find(request.url.path, _body(request)))
