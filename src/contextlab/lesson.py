"""What a lesson's first cell makes: its model, its questions and its labels."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from IPython.display import display

from contextlab import knobs
from contextlab.errors import BadInput, NotRecorded, Unavailable
from contextlab.files import DATA, read_text
from contextlab.provenance import Source
from contextlab.syllabus.answers import Answers
from contextlab.syllabus.outlines import NOTEBOOKS, outline
from contextlab.syllabus.routes import chosen_route, stage_of
from contextlab.tokens import huggingface, openai
from contextlab.views import waiting
from contextlab.views.course_map import Signpost, skips
from contextlab.views.frames import frame_table
from contextlab.views.markup import Card, badge, faint, join, note, prose, tag
from contextlab.views.questions import Checkpoint, Quiz

if TYPE_CHECKING:
    from contextlab.models.client import Client
    from contextlab.models.probe import Probe

T = TypeVar("T")

RECORD_TO = "CONTEXTLAB_RECORD_TO"


class Lesson:
    """Chooses between a live model and the lesson's recording, for every later call."""

    def __init__(self, name: str) -> None:
        self.outline = outline(name)
        self._answers = Answers(name)
        self._why_recorded = ""
        self.model, self.live = "", False
        # What the learner's own server did with an oversized prompt, in a lesson that needs a cut.
        self.own_server: Probe | None = None
        # So that the learner's own calls to tiktoken and transformers work offline, and quietly.
        os.environ["TIKTOKEN_CACHE_DIR"] = str(openai.VOCABULARIES)
        huggingface.quieten()
        # The lessons show each fit's events, so its log lines would only repeat them.
        logging.getLogger("contextlab").addHandler(logging.NullHandler())
        knobs.guard_cells(NOTEBOOKS / f"{name}.ipynb")
        if self.outline.recorded_on:
            self._use(*self._connect())

    def _use(self, client: "Client", model: str) -> None:
        from contextlab.models import connect

        self.client, self.model, self.live = client, model, client.live
        connect.pin(client)

    def _connect(self) -> tuple["Client", str]:
        from contextlab.models import connect, needs, settings
        from contextlab.models.client import Client
        from contextlab.models.recording import Recording

        forced = settings.mode()
        self._why_recorded = "CONTEXTLAB_MODE is recorded"
        try:
            if forced != "recorded":
                server = connect.server(start=bool(forced or settings.chosen_model()))
                name = connect.course_model(server)
                if path := os.environ.get(RECORD_TO):
                    recording = Recording.begin(Path(path), name, server.version)
                    return Client(server.host, recording=recording), name
                with waiting.waiting(f"Trying {name}"):
                    self.own_server = needs.require(server, name, self.outline.needs)
                    if not forced:
                        needs.require_loading(server, name)
                return server, name
        except Unavailable as error:
            if forced == "live":
                raise
            self._why_recorded = str(error).partition(". ")[0]
            if isinstance(error, needs.DoesNotCut):
                self.own_server = error.seen
        return self._replay()

    def _replay(self) -> tuple["Client", str]:
        from contextlab.models import connect
        from contextlab.models.recording import RECORDINGS, Recording

        recording = Recording.open(RECORDINGS / f"{self.outline.name}.json")
        return connect.replaying([recording], "No model is running"), recording.model

    @property
    def source(self) -> Source:
        """Where this lesson's model results come from."""
        return self.client.source(self.model)

    @property
    def sources(self) -> list[Source]:
        """Where the results of `each_run` come from."""
        return list(self.each_run(lambda: self.source).values())

    def predict(self, name: str) -> Checkpoint:
        if name not in self.outline.predictions:
            raise BadInput(f"No prediction {name!r}. Use one of {list(self.outline.predictions)}.")
        return Checkpoint(self.outline.predictions[name], self._answers)

    def quiz(self) -> Quiz:
        return Quiz(self.outline.quiz, self._answers)

    def next(self) -> Signpost:
        """Ends a lesson, with links to what follows on the learner's route."""
        return Signpost(self.outline.name)

    def label(self, result: Any, *sources: Source) -> Card:
        """A result with where it came from: by default, this lesson's model."""
        sources = sources or (self.source,)
        if isinstance(result, Card):
            return result + Card(join(map(badge, sources)), "\n".join(map(repr, sources)))
        if hasattr(result, "to_html"):
            body, text = frame_table(result), result.to_string(na_rep="")
        else:
            text = result if isinstance(result, str) else repr(result)
            body = tag("pre", text, style="max-height:none")
        return Card(body + join(map(badge, sources)), "\n".join([text, *map(repr, sources)]))

    def each_run(self, experiment: Callable[[], T]) -> dict[str, T]:
        """The experiment's result by its kind: "live" if there is a model, and then "recorded".

        `experiment` must look up `lesson.model` and `cl.client()` as it runs.
        """
        results: dict[str, T] = {self.source.kind: experiment()}
        if self.live:
            with suppress(NotRecorded), self.recorded():
                results["recorded"] = experiment()
        return results

    def beside_recording(self, experiment: Callable[[], Any]) -> Card:
        """A labelled result. Live, the recorded one that the text describes follows it."""
        result, *others = self.each_run(experiment).values()
        shown, lead = self.label(result), "The recorded run, which the text describes:"
        if others and str(others[0]) != str(result):
            with self.recorded():
                return shown + Card(tag("p", tag("b", lead)), lead) + self.label(others[0])
        return shown

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Within this block, the recording answers in place of a live model."""
        before = self.client, self.model
        self._use(*self._replay())
        try:
            yield
        finally:
            self._use(*before)

    def left_out(self, what: str) -> None:
        """Say that part of the lesson cannot run here, and how to get it."""
        display(Card(note("info", tag("b", "Left out: "), prose(what)), f"Left out: {what}"))

    @staticmethod
    def if_recorded() -> AbstractContextManager[None]:
        """For a block that adds a model's results to a table or plot that can do without them."""
        return knobs.if_recorded()

    def cached(self, *short_names: str) -> list[str]:
        """Those of the course's hub tokenizers that are on this machine. It names the others."""
        found = [
            name
            for name in short_names
            if huggingface.cached_folder(huggingface.COURSE_TOKENIZERS[name])
        ]
        if missing := [name for name in short_names if name not in found]:
            self.left_out(
                f"{', '.join(missing)}, which could not be downloaded. "
                "`contextlab setup` tries again."
            )
        return found

    def waiting(self, label: str) -> AbstractContextManager[object]:
        """A clock for one long call to a live model."""
        return waiting.waiting(label) if self.live else nullcontext()

    def progress(self, items: Iterable[T], label: str) -> Iterable[T]:
        """A progress bar for a loop of calls to a live model."""
        return waiting.tracked(list(items), label) if self.live else items

    @staticmethod
    def text(name: str) -> str:
        """A file from the course's data folder."""
        return read_text(DATA / name)

    def _card(self) -> Card:
        aims = self.outline.objectives
        lead = f"About {self.outline.minutes} minutes. Afterwards you can:"
        body = tag("p", tag("b", lead)) + tag("ul", *(tag("li", prose(aim)) for aim in aims))
        lines = [lead, *(f"- {aim}" for aim in aims)]
        route = chosen_route()
        if (stage := stage_of(self.outline.name, route)) and stage.skipped:
            allowed = f"Your route of {route} gives this lesson {stage.minutes} minutes"
            lines.append(f"{allowed}, so skip {skips(stage.skipped)}.")
            body += note("info", lines[-1])
        if self.model:
            body += badge(self.source)
            lines.append(repr(self.source))
        if self.model and (elsewhere := self.client.destination(self.model)):
            lines.append(
                f"{self.model} does not run on your machine. From the next cell on, the text of "
                f"each call, your own included, is sent to {elsewhere}. To keep it here, choose a "
                "local model with `contextlab model`, and restart the kernel."
            )
            body += note("warn", prose(lines[-1]))
        if self.model and not self.live:
            lines.append(
                f"{self._why_recorded}, so a real run is replayed. Left out: model calls with your "
                "own text. For those, run `contextlab model` in a terminal and restart the kernel."
            )
            body += faint(prose(lines[-1]))
        return Card(body, "\n".join(lines))

    def _repr_html_(self) -> str:
        return self._card()._repr_html_()

    def __repr__(self) -> str:
        return repr(self._card())
