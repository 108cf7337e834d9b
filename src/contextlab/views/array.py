"""The live array: edit a request, move the window, choose how to make room, and take it away."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import ipywidgets as widgets
from markupsafe import Markup

from contextlab.context.fit.summary import Summariser
from contextlab.context.load.conversations import Conversation
from contextlab.context.messages import kind_of, readable
from contextlab.errors import BadInput, ContextlabError
from contextlab.models.chat import Chat
from contextlab.models.summariser import summarising
from contextlab.teaching.facts import fates_of
from contextlab.teaching.making_room import CHOICES, Outcome, ask, make_room, tight_budget
from contextlab.teaching.recipe import FILE, recipe
from contextlab.teaching.request import Request, Sizes
from contextlab.tokens.base import well_formed
from contextlab.views.array_drawing import (
    count_drawing,
    facts_drawing,
    outcome_drawing,
    row_label,
)
from contextlab.views.array_editor import Editor
from contextlab.views.array_import import Importer
from contextlab.views.array_settings import Chosen, Settings, chosen_for
from contextlab.views.base import View, button, folded, labelled, row
from contextlab.views.markup import badge, faint, join, note, prose, table, tag
from contextlab.views.transfer import offered

_USUAL_REPLY = 1024
_TAKE_AWAY = "Copy or download what is sent, and its Python"
_EXTRACTED = (
    "No model wrote this summary: none is in use, and none was recorded on these messages. "
    "Lines were picked out of them instead."
)
_ABOUT_FACTS = (
    "One to a line. A fact must stand as written, in whole words and numbers, though in any case. "
    "Part other wordings of it with |. With no questions, the model is asked for its final answer."
)


class _Bench(NamedTuple):
    """All that loading another conversation replaces."""

    request: Request
    chosen: Chosen
    facts: str = ""
    questions: str = ""


class LiveArray(View):
    """It counts for `model` and `window`, or else for those of the conversation.

    `chat` writes the summaries, and answers the `questions` from what is sent.
    """

    sheets = ("array.css",)

    def __init__(
        self,
        conversation: Conversation,
        window: int | None = None,
        facts: Sequence[str] = (),
        chat: Chat | None = None,
        model: str | None = None,
        questions: Sequence[str] = (),
    ) -> None:
        first = _bench_for(conversation, model, window, _lines(facts), _lines(questions))
        self._chat = chat
        self._summariser = _remembering(summarising(chat)) if chat else None
        self._summarised: tuple[object, Outcome] | None = None
        self._answered: tuple[object, Markup] | None = None
        self.outcome: Outcome | None = None  # None while a model is writing the summary
        self.choice = widgets.ToggleButtons(options=list(CHOICES), tooltips=list(CHOICES.values()))
        self.ask = button("Ask the model", self._ask, disabled=not chat)
        self.settings = Settings(self._squeeze)
        self.facts = widgets.Textarea(rows=4, **labelled("Key facts", "100%"))
        self.questions = widgets.Textarea(rows=4, **labelled("Questions", "100%"))
        self.answer, self.taken = widgets.HTML(), widgets.HTML()
        self.editor = Editor(first.request, lambda: self._replace(first, "the reset"))
        self.importer = Importer(self._load)
        checks = [self.facts, self.questions, widgets.HTML(faint(_ABOUT_FACTS))]
        self.sections = folded(
            {
                "Paste or upload your own conversation": self.importer,
                "Change the key facts and the questions": widgets.VBox(checks),
                _TAKE_AWAY: self.taken,
            }
        )
        self._set(first)
        self.editor.changed = self.settings.changed = self.refresh
        self.sections.observe(self.refresh, "selected_index")
        super().__init__(
            row(self.choice, self.ask),
            self.settings,
            watch=[self.choice, self.facts, self.questions],
            below=[self.answer, self.editor, self.sections],
        )

    def request(self) -> Request:
        """The whole request, with every edit and setting."""
        target, window, reply = self.settings.chosen
        return self.editor.request.asking(target.model, window, reply)

    def fitted(self) -> Request | None:
        """The request that is sent, if one is."""
        sent = self.outcome and self.outcome.sent
        return self.request().holding(sent.messages) if sent else None

    def _set(self, bench: _Bench) -> None:
        self.settings.choose(bench.chosen)
        self.editor.load(bench.request)
        self.facts.value, self.questions.value = bench.facts, bench.questions

    def _put_back(self, bench: _Bench) -> None:
        self.importer.forget()
        with self.changing():
            self._set(bench)

    def _remember(self, what: str) -> None:
        checks = self.facts.value, self.questions.value
        now = _Bench(self.editor.request, self.settings.chosen, *checks)
        self.editor.remember(what, partial(self._put_back, now))

    def _replace(self, bench: _Bench, what: str) -> None:
        self._remember(what)
        self._put_back(bench)

    def _load(self, conversation: Conversation) -> None:
        bench = _bench_for(conversation)
        self._remember("loading")
        with self.changing():
            self._set(bench)

    def _squeeze(self) -> None:
        with self.changing(), suppress(ContextlabError):  # The drawing says what is wrong.
            budget = tight_budget(self.request(), self.settings.meter)
            self.settings.centre_on(budget + self.settings.reply.value)

    def _make_room(self, request: Request) -> Outcome | None:
        task = (request, self.settings.budget, self.choice.value, self.settings.meter)
        if not (self.choice.value == "summarise" and self._chat and self._chat.client.live):
            return make_room(*task, self._summariser)
        if self._summarised and self._summarised[0] == task:
            return self._summarised[1]

        def summarise() -> None:
            self._summarised = task, make_room(*task, self._summariser)

        if not self.working:  # Otherwise the draw that follows the present call starts the next.
            self.in_background(summarise)
        return None

    def _asking(self) -> tuple[object, ...] | None:
        """All that an answer depends on."""
        fitted = self.fitted()
        return (fitted.messages, fitted.beside.system, self.questions.value) if fitted else None

    def _ask(self) -> None:
        fitted, chat, asking = self.fitted(), self._chat, self._asking()
        if self.working or not (chat and fitted):
            return
        questions = _listed(self.questions.value)

        def answer() -> None:
            try:
                said = _answers(chat, fitted, questions)
            except ContextlabError as error:
                said = note("warn", prose(str(error)))
            self._answered = asking, said

        self._answered = asking, note("info", f"{chat.model} is reading what is sent…")
        self.in_background(answer)
        self.refresh()

    def _fact_fates(self) -> dict[str, str]:
        fitted = self.fitted()
        given, sent = self.request().everything(), fitted.everything() if fitted else []
        fates = fates_of(_listed(self.facts.value), given, sent)
        return {fact: fate for fact, fate in fates.items() if fitted or fate != "lost"}

    def draw(self) -> Markup:
        request, settings, self.outcome = self.request(), self.settings, None
        self._sizes: Sizes | None = None
        try:
            self._sizes = sizes = request.sizes(settings.meter)
            self.outcome = outcome = self._make_room(request)
        finally:
            self._draw_below()  # Also after an error, so that nothing stale stays.
        if outcome is None:
            return note("info", "The model is writing the summary… You can keep working.")
        return join(
            [
                outcome_drawing(request, sizes, outcome, settings.budget, settings.meter),
                None if outcome.sent else faint(CHOICES[self.choice.value]),
                facts_drawing(self._fact_fates()),
                self._summary(),
                count_drawing(sizes, settings.target.model, settings.remarks()),
            ]
        )

    def _draw_below(self) -> None:
        self.editor.label(self._sizes, self.outcome)
        self.ask.disabled = self.working or not (self._chat and self.fitted())
        # An answer is shown only beside the request that it was given for.
        asked, said = self._answered or (None, "")
        self.answer.value = str(said) if asked == self._asking() else ""
        at = self.sections.selected_index
        is_open = at is not None and self.sections.titles[at] == _TAKE_AWAY
        self.taken.value = str(self._take_away()) if is_open else ""

    def _take_away(self) -> Markup:
        request, fitted = self.request(), self.fitted()
        whole = offered(
            f"{FILE}: the whole request, with your edits", request.as_json(), FILE, False
        )
        if not (fitted and self.outcome):
            return (
                note("info", "Nothing is sent yet. Choose a strategy, or raise the window.") + whole
            )
        settings = self.settings
        task = (request, settings.budget, self.choice.value, settings.counted_as)
        python = recipe(*task, self.outcome, self._summary_writer())
        return join(
            [
                note("bad", "It is not valid: see above.") if self.outcome.problems else None,
                offered(f"What is sent, for {request.api.name}", fitted.as_json(), "fitted.json"),
                offered("The Python that makes it", python),
                whole,
            ]
        )

    def _summary_writer(self) -> Chat | None:
        """The model, if it was the one that wrote a summary."""
        events = self.outcome.changes if self.outcome else []
        details = "".join(event.detail for event in events if event.kind == "summary")
        return self._chat if self._chat and self._chat.model in details else None

    def _summary(self) -> Markup | None:
        if not (text := self.outcome and self.outcome.summary):
            return None
        writer = self._summary_writer()
        source = badge(writer.source) if writer else faint(_EXTRACTED)
        return tag("pre", well_formed(text)) + source

    def still(self) -> Markup:
        request, listed = self.request(), []
        if self.outcome and self._sizes:
            sizes = self._sizes.messages
            rows = zip(request.views[:20], sizes, self.outcome.fates(len(sizes)), strict=False)
            listed = [
                (row_label(f"{at} {kind_of(m)}", size, fate), well_formed(readable(m)[:90]))
                for at, (m, size, fate) in enumerate(rows)
            ]
        choice = tag("p", tag("b", f"Strategy: {self.choice.value}"))
        return join([choice, Markup(self.drawing.value), table(["message", "begins"], listed)])

    def describe(self) -> str:
        outcome, settings = self.outcome, self.settings
        sizes = self.request().sizes(settings.meter)
        counted = f"{sizes.whole.total:,} tokens for {settings.target.model} {sizes.messages[:20]}"
        state = f"{counted} against {settings.budget:,}, {self.choice.value}"
        if outcome is None:
            return f"{state}: waiting for the summary"
        return (
            f"{state}: {outcome.sent or outcome.refusal}; {outcome.problems}; {self._fact_fates()}"
        )


def _bench_for(
    conversation: Conversation,
    model: str | None = None,
    window: int | None = None,
    facts: str = "",
    questions: str = "",
) -> _Bench:
    if not isinstance(conversation, Conversation):
        raise BadInput("LiveArray takes one conversation, such as cl.load(path)[0].")
    request = Request.of(conversation)
    reply = conversation.longest_reply or (_USUAL_REPLY if request.needs_reply_limit else 0)
    chosen = chosen_for(conversation, model, window, reply)
    return _Bench(request, chosen, facts, questions)


def _answers(chat: Chat, fitted: Request, questions: Sequence[str]) -> Markup:
    said = partial(ask, chat, fitted.messages, fitted.beside.system)
    if questions:
        shown = table(
            ["question", "answer"], [(question, said(question)) for question in questions]
        )
    else:
        shown = tag("pre", said())
    return tag("b", "The model's answer, from what is sent") + shown + badge(chat.source)


def _lines(items: Sequence[str]) -> str:
    return items if isinstance(items, str) else "\n".join(items)


def _listed(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _remembering(summariser: Summariser) -> Summariser:
    """An edit to a message that stays must not cost another call."""
    return summariser._replace(write=lru_cache(maxsize=32)(summariser.write))
