"""Measure a model's recall by depth and length. Each answer is saved as it arrives.

The shipped grid is the file that this leaves in the state folder:

    python -m contextlab.teaching.recall
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from contextlab.errors import BadInput
from contextlab.files import DATA, digest, read_stored, write_atomically
from contextlab.models.chat import Chat
from contextlab.models.client import Client
from contextlab.models.model import model as model_on
from contextlab.provenance import Source
from contextlab.syllabus.progress import state_folder
from contextlab.teaching import lockers

FORMAT = 1
SHIPPED = DATA / "experiments" / "locker_recall.json"
FULL_LENGTHS, FULL_REPEATS = (20, 40, 80, 160), 8
REPLY_TOKENS = 24


class Lookup(NamedTuple):
    lines: int
    seed: int
    depth: int
    at: int  # the place of the line asked about, from 0

    @property
    def entries(self) -> tuple[lockers.Entry, ...]:
        return lockers.locker_list(self.lines, self.seed)

    @property
    def wanted(self) -> lockers.Entry:
        return self.entries[self.at]

    @property
    def prompt(self) -> str:
        return lockers.prompt(self.entries, self.wanted.name)


class Recalled(NamedTuple):
    question: Lookup
    reply: str
    sent: int  # our count of the prompt's text, or an estimate if the model shows no vocabulary
    read: int  # the server's count of what it read, template included

    @property
    def right(self) -> bool:
        return lockers.is_right(self.reply, self.question.wanted.locker)


@dataclass(frozen=True)
class Results:
    trials: list[Recalled]
    window: int
    source: Source


def questions(lengths: Sequence[int], repeats: int) -> list[Lookup]:
    """List by list, so that the server reads each list only once."""
    if repeats < 1 or not lengths:
        raise BadInput("There is nothing to ask. Give at least one length and one repeat.")
    for lines in lengths:
        lockers.locker_list(lines, 0)  # A length that is too long is refused before any call.
    return [
        Lookup(lines, seed, depth, at)
        for seed in range(repeats)
        for lines in dict.fromkeys(lengths)
        for depth in lockers.DEPTHS
        for at in lockers.lines_at(depth, lines)
    ]


def run(
    client: Client,
    model: str,
    lengths: Sequence[int],
    repeats: int,
    window: int = 4096,
    progress: Callable[[list[Lookup], str], Iterable[Lookup]] = lambda todo, _: todo,
) -> Results:
    """Ask whatever has not been asked of this model before. A cut prompt is an error."""
    plan = questions(lengths, repeats)
    if not client.live and (shipped := _from_shipped(plan, client.source(model), window)):
        return shipped
    chat = Chat(model, window, REPLY_TOKENS, client=client)
    found = model_on(client, model)
    count = found.tokenizer.count if found.has_tokenizer else found.meter.count_text
    # A replayed answer is not the learner's measurement, so it is never saved as one.
    setting = setting_of(client, model, window) if client.live else None
    path = path_for(setting) if setting else None
    done = {t.question: t for t in load(path).trials} if path and path.exists() else {}
    todo = [question for question in plan if question not in done]
    label = f"Asking ({len(plan) - len(todo)} answers were saved before)"
    for question in progress(todo, label) if todo else ():
        reply = chat.send([{"role": "user", "content": question.prompt}])
        sent, read = count(question.prompt), reply.prompt_eval_count or 0
        done[question] = Recalled(question, reply.message.content or "", sent, read)
        if setting:
            _save(setting, done.values())
    return Results([done[question] for question in plan], window, client.source(model))


def _from_shipped(plan: list[Lookup], source: Source, window: int) -> Results | None:
    """The course's full run, if it put all these questions to the same model in the same way."""
    full = load()
    answers = {trial.question: trial for trial in full.trials}
    model_and_server = {held.detail.partition(",")[0] for held in (source, full.source)}
    if len(model_and_server) > 1 or window != full.window or not answers.keys() >= set(plan):
        return None
    return Results([answers[question] for question in plan], window, full.source)


def setting_of(client: Client, model: str, window: int) -> dict[str, Any]:
    """All that could change an answer. The digest covers the weights and the template."""
    return {
        "model": model,
        "digest": client.installed().get(model.removesuffix(":latest")),
        "ollama": client.version,
        "window": window,
        "reply_tokens": REPLY_TOKENS,
        "task": task_fingerprint(),
    }


def task_fingerprint() -> str:
    return digest([question.prompt for question in questions([20], 2)], 16)


def path_for(setting: dict[str, Any]) -> Path:
    return state_folder() / "experiments" / f"recall-{digest(setting, 16)}.json"


def load(path: Path = SHIPPED) -> Results:
    """A saved run: by default, the one that comes with the course."""

    def build(stored: Any) -> Results:
        setting = stored["setting"]
        trials = [Recalled(Lookup(*asked), *rest) for asked, *rest in stored["trials"]]
        where = f"{setting['model']} on Ollama {setting['ollama']}, {stored['date']}"
        return Results(trials, setting["window"], Source("recorded", where))

    return read_stored(path, build, "Delete it to measure again.", FORMAT)


def _save(setting: dict[str, Any], trials: Iterable[Recalled]) -> None:
    head = json.dumps({"format": FORMAT, "setting": setting, "date": date.today().isoformat()})
    rows = ",\n".join(map(json.dumps, trials))
    write_atomically(path_for(setting), f'{head[:-1]}, "trials": [\n{rows}\n]}}\n')


def main() -> None:
    from rich.progress import track

    from contextlab.models import connect

    client = connect.server(start=True)
    model = connect.course_model(client)
    results = run(client, model, FULL_LENGTHS, FULL_REPEATS, progress=track)
    print(path_for(setting_of(client, model, results.window)))


if __name__ == "__main__":
    main()
