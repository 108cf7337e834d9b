"""The door to a class's one Ollama. It orders requests by window, and never alters one."""

import argparse
import json
import signal
from collections.abc import AsyncIterator
from contextlib import nullcontext
from pathlib import Path

import aiohttp
from aiohttp import web

from contextlab.classroom.hub_turns import Turns
from contextlab.models.server import private_server

MAX_REQUEST_BYTES = 8_000_000
# Ollama may not tidy a store that it cannot write, and should stay loaded through a lecture.
SERVER_SETTINGS = {"OLLAMA_NOPRUNE": "1", "OLLAMA_KEEP_ALIVE": "8h", "OLLAMA_NUM_PARALLEL": "1"}

_QUEUED = {"/api/chat", "/api/generate", "/api/embed", "/v1/chat/completions", "/v1/completions"}
_AT_ONCE = {"/", "/api/version", "/api/tags", "/api/ps", "/api/show", "/v1/models"}


class Door:
    def __init__(self, upstream: str) -> None:
        self._upstream, self._turns = upstream, Turns()

    def application(self) -> web.Application:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.cleanup_ctx.append(self._connect)
        app.router.add_route("*", "/{path:.*}", self._handle)
        return app

    async def _connect(self, _app: web.Application) -> AsyncIterator[None]:
        # The learner's own client decides how long to wait.
        async with aiohttp.ClientSession(
            self._upstream, timeout=aiohttp.ClientTimeout()
        ) as session:
            self._session = session
            yield

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if request.path not in _QUEUED | _AT_ONCE:
            said = "the class shares this server, and only your instructor can change what it holds"
            return _error(403, said)
        try:
            body = await request.read()
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"the class's server takes up to {MAX_REQUEST_BYTES / 1e6:g} MB")
        queued = request.path in _QUEUED
        async with self._turns.take(_window(body)) if queued else nullcontext():
            try:
                return await self._forward(request, body)
            except aiohttp.ClientConnectorError:
                signal.raise_signal(signal.SIGTERM)  # The hub then starts us, and Ollama, again.
                return _error(502, "the class's Ollama has stopped; try again in a minute")

    async def _forward(self, request: web.Request, body: bytes) -> web.StreamResponse:
        sent = self._session.request(
            request.method, request.path, data=body, headers={"Content-Type": "application/json"}
        )
        async with sent as reply:
            kind = {"Content-Type": reply.content_type}
            response = web.StreamResponse(status=reply.status, headers=kind)
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
        return response


def _window(body: bytes) -> object:
    """The model and its window: Ollama reloads when either changes."""
    try:
        request = json.loads(body)
        return request.get("model"), (request.get("options") or {}).get("num_ctx")
    except (ValueError, AttributeError):
        return None  # Ollama will say what is wrong with it.


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, required=True)
    behind = parser.add_mutually_exclusive_group(required=True)
    behind.add_argument("--models", type=Path, help="start an Ollama on this store")
    behind.add_argument("--upstream", help="or use the one at this URL")
    given = parser.parse_args()
    own = private_server(given.models, SERVER_SETTINGS)
    with own if given.models else nullcontext(given.upstream) as upstream:
        web.run_app(
            Door(upstream).application(),
            host=given.host,
            port=given.port,
            handler_cancellation=True,  # An interrupted cell gives up its turn.
            shutdown_timeout=1,
            print=None,
        )


if __name__ == "__main__":
    main()
