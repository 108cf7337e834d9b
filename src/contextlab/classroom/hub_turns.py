"""The order in which a class's requests reach one model."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

LONGEST_STAY = 32


@dataclass(eq=False)
class _Ticket:
    window: object
    called: asyncio.Event = field(default_factory=asyncio.Event)


class Turns:
    """One request at a time, staying with the loaded window for as long as someone wants it.

    After LONGEST_STAY requests it moves on regardless, to the window of whoever has waited longest.
    """

    def __init__(self) -> None:
        self._waiting: list[_Ticket] = []
        self._window: object = None
        self._stay = 0
        self._busy = False

    @asynccontextmanager
    async def take(self, window: object) -> AsyncIterator[None]:
        ticket = _Ticket(window)
        self._waiting.append(ticket)
        self._call_next()
        try:
            await ticket.called.wait()
            yield
        finally:
            if ticket.called.is_set():
                self._busy = False
                self._call_next()
            else:  # The learner interrupted the cell.
                self._waiting.remove(ticket)

    def _call_next(self) -> None:
        if self._busy or not self._waiting:
            return
        staying = self._stay < LONGEST_STAY
        preferred = (t for t in self._waiting if (t.window == self._window) == staying)
        ticket = next(preferred, self._waiting[0])
        self._waiting.remove(ticket)
        # Only requests that someone else waited through count towards the stay.
        held_up = any(other.window != ticket.window for other in self._waiting)
        self._stay = self._stay + 1 if ticket.window == self._window and held_up else 1
        self._window, self._busy = ticket.window, True
        ticket.called.set()
