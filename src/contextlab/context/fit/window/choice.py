"""What one cut keeps. Room goes to what must stay, then the user's words, then the rest."""

from collections.abc import Iterable
from itertools import count

from contextlab.context.exchanges import Exchanges
from contextlab.context.fit.clip import shortest
from contextlab.context.fit.draft import Draft
from contextlab.context.fit.window import bulk
from contextlab.context.fit.window.memory import Memory, Place
from contextlab.context.messages import Message, is_user_turn, kind_of, result_texts

HANDLE_TOKENS = 10
LONGEST_SUMMARY = 1000

# Shares of the room that is left by what must stay and by the user's words.
_LEAST_KEPT, _MOST_KEPT = 0.35, 0.6
_HEADROOM = 0.1  # stays free even beside a result that would fill the budget
_NOTE = 0.15
# Shares of what is kept: the newest exchanges whole, and then more of them with traces.
_WHOLE, _WITH_TRACES = 0.2, 0.35
# The user's words go when they fill this share of the room, and then down to that one.
_MOST_WORDS, _WORDS_LEFT = 0.8, 0.6
# In tokens. A cut that frees less comes round again before the cache has paid for it.
_LEAST_FREED = 4000
_LEAST_NOTE = 400
_BULKY = 60


class Choice:
    """Positions are the draft's. `origins` are those in the history, which `views` holds whole."""

    def __init__(self, draft: Draft, origins: list[int], views: list[Message]) -> None:
        self.draft, self.origins, self._views = draft, origins, views
        self.exchanges = list(Exchanges(draft.messages).newest_first(len(origins)))
        self._exchange_of = {at: exchange for exchange in self.exchanges for at in exchange}
        self.last = next(
            (held for held in self.exchanges if kind_of(draft.messages[held[0]]) != "system"),
            range(0),
        )
        self.kept: set[range] = set()
        self.lost_words: list[range] = []
        self.note_tokens = self.headroom = 0
        # For each text that may be cleared and has not been spared: its trace, and what that saves.
        self.clearing: dict[Place, tuple[str, int]] = {}
        self._bare = [draft.cost(at) for at in range(len(origins))]
        self._places: dict[range, list[Place]] = {exchange: [] for exchange in self.exchanges}
        self._spent = 0
        self.bridge = draft.bridge_cost()
        for exchange in self.exchanges:
            if exchange.start >= draft.read_from and draft.pinned.isdisjoint(exchange):
                self._find_bulk(exchange)

    def _find_bulk(self, exchange: range) -> None:
        draft = self.draft
        if kind_of(draft.messages[exchange[-1]]) == "call":
            return  # It has yet to be run.
        for at in exchange:
            if exchange == self.last and kind_of(draft.messages[at]) == "result":
                continue
            whole, size = bulk.texts(self._views[self.origins[at]]), draft.meter_at(at).text
            for which, (_, text) in enumerate(bulk.texts(draft.messages[at])):
                if size(text) > _BULKY:
                    trace = bulk.trace(self.origins[at], whole[which][1])
                    if size(text) > 2 * size(trace):
                        self.clearing[at, which] = trace, size(text) - size(trace)
                        self._places[exchange].append((at, which))
            if any(place[0] == at for place in self._places[exchange]):
                self._bare[at] = draft.price(at, self.cleared(at))

    def cleared(self, at: int) -> Message:
        which = count()

        def clear(_name: str, text: str) -> str:
            return self.clearing.get((at, next(which)), (text,))[0]

        return bulk.rewrite(self.draft.messages[at], clear)

    def make(self, budget: int, memory: Memory, is_summarised: bool) -> None:
        draft = self.draft
        self._keep(held for held in self.exchanges if not draft.protected.isdisjoint(held))
        unread = self._clippable()
        room = budget - draft.fixed - self._spent - self.bridge + unread
        room -= self._keep_words(room)
        wanted = max(_NOTE * room, min(_LEAST_NOTE, room / 4))
        wanted += min(room / 8, LONGEST_SUMMARY) if is_summarised else 0
        self.note_tokens = max(int(min(wanted, max(room - unread, wanted / 2))), 0)
        self.headroom = max(int(_HEADROOM * room), 0)
        target = max(_LEAST_KEPT * room, min(_MOST_KEPT * room, room - _LEAST_FREED))
        # One large result must not push out all that the agent is working on.
        target -= min(unread, target / 3)
        free = min(target, room - self.headroom - unread) - self.note_tokens
        self._spent = 0
        is_asked = any(is_user_turn(draft.messages[at]) for at in self.last)
        self._keep_question(
            room - self.headroom - unread - self.note_tokens if is_asked else free / 2
        )
        if not self.lost_words:
            self._keep_newest(free * _WHOLE, whole=True)
            self._keep_newest(free * _WITH_TRACES, whole=False)
            self._keep_worthiest(free, memory)
            self._keep_newest(free, whole=False)

    def _clippable(self) -> int:
        """What clipping the newest results could save, if it came to that."""
        draft = self.draft
        if not draft.pinned.isdisjoint(self.last):
            return 0
        saving = 0
        for at in self.last:
            if kind_of(draft.messages[at]) == "result":
                size = draft.meter_at(at).text
                for text in result_texts(draft.messages[at]):
                    saving += max(size(text) - size(shortest(text)) - HANDLE_TOKENS, 0)
        return saving

    def _price(self, exchange: range) -> int:
        """With its bulk cleared."""
        if exchange in self.kept:
            return 0
        return self.bridge + sum(self._bare[at] for at in exchange)

    def _keep(self, exchanges: Iterable[range], places: Iterable[Place] = ()) -> None:
        for exchange in exchanges:
            self._spent += self._price(exchange)
            self.kept.add(exchange)
        for place in places:
            self._spent += self.clearing.pop(place)[1]

    def _keep_words(self, room: int) -> int:
        """They go only when they would leave next to no room to work in, and then many at once."""
        said = [
            exchange
            for exchange in self.exchanges
            if exchange not in self.kept
            and any(is_user_turn(self.draft.messages[at]) for at in exchange)
        ]
        fits = sum(map(self._price, said)) <= _MOST_WORDS * room
        before = self._spent
        for exchange in said:
            if fits or self._spent - before + self._price(exchange) <= _WORDS_LEFT * room:
                self._keep([exchange])
            else:
                self.lost_words.append(exchange)
        return self._spent - before

    def _keep_question(self, limit: float) -> None:
        """A user's "yes" means nothing without the reply that it answers."""
        messages = self.draft.messages
        latest = max((at for at, held in enumerate(messages) if is_user_turn(held)), default=0)
        if latest > self.draft.task and kind_of(messages[latest - 1]) == "assistant":
            question = self._exchange_of[latest - 1]
            self._keep([question] if self._price(question) <= limit else [])

    def _keep_newest(self, limit: float, whole: bool) -> None:
        for exchange in self.exchanges:
            places = [p for p in self._places[exchange] if p in self.clearing] if whole else []
            price = self._price(exchange) + sum(self.clearing[place][1] for place in places)
            if exchange.start < self.draft.task or (price and self._spent + price > limit):
                break
            self._keep([exchange], places)

    def _keep_worthiest(self, limit: float, memory: Memory) -> None:
        def price(place: Place) -> int:
            return self.clearing[place][1] + self._price(self._exchange_of[place[0]])

        def worth(place: Place) -> float:
            return memory.worth((self.origins[place[0]], place[1]), price(place))

        for place in sorted(self.clearing, key=worth, reverse=True):
            if place[0] > self.draft.task and self._spent + price(place) <= limit:
                self._keep([self._exchange_of[place[0]]], [place])
