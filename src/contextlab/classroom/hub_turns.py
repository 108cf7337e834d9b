"""The order in which a class's requests reach one model."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class _Ticket:
    window: object
    request: bytes
    called: asyncio.Event = field(default_factory=asyncio.Event)


class Turns:
    """One request at a time, in rounds. A round is everyone who was waiting as it began.

    Within a round, a repeat of the last request goes next, since Ollama has its prompt cached;
    then one for the loaded window. So a round loads each window once at most, and nobody waits
    beyond the round after the one that they arrived in.
    """

    def __init__(self) -> None:
        self._round: list[_Ticket] = []
        self._later: list[_Ticket] = []
        self._last = _Ticket(None, b"")
        self._busy = False

    @asynccontextmanager
    async def take(self, window: object, request: bytes) -> AsyncIterator[None]:
        ticket = _Ticket(window, request)
        self._later.append(ticket)
        self._call_next()
        try:
            await ticket.called.wait()
            yield
        finally:
            if ticket.called.is_set():
                self._busy = False
                self._call_next()
            else:  # The learner interrupted the cell.
                (self._round if ticket in self._round else self._later).remove(ticket)

    def _call_next(self) -> None:
        if self._busy or not (self._round or self._later):
            return
        if not self._round:
            self._round, self._later = self._later, []
        last = self._last
        ticket = min(
            self._round, key=lambda t: (t.request != last.request, t.window != last.window)
        )
        self._round.remove(ticket)
        self._last, self._busy = ticket, True
        ticket.called.set()
