"""Read conversations from the files that people have."""

import logging
import os
from pathlib import Path
from typing import Any

from contextlab.context.load.bodies import SHAPES, Foreign, checked, conversation_in, is_turn, place
from contextlab.context.load.bodies import Conversation as Conversation
from contextlab.context.load.exports import is_zip, unzipped
from contextlab.context.load.json_text import TOO_DEEP, Fault, inside, line_of, values
from contextlab.context.load.logs.formats import parse_log, read_log
from contextlab.context.load.logs.log import Log
from contextlab.context.load.tool_list import parse_tool_list
from contextlab.context.messages import Message
from contextlab.context.settings import Settings
from contextlab.context.shapes import is_foreign
from contextlab.errors import BadInput
from contextlab.files import read_text

_HOLDERS = frozenset(("messages", "conversations", "mapping", "contents"))


class NoConversation(BadInput):
    """Sound JSON that is something else."""


def read(path: str | os.PathLike[str]) -> list[Conversation]:
    """The conversations in a JSON or JSONL file, or in a ChatGPT export that is still zipped."""
    name = os.fspath(path)
    if log := read_log(Path(name)):
        return of_log(log, name)
    return parse(unzipped(name, name) if is_zip(name) else read_text(path), name)


def parse(text: str, name: str) -> list[Conversation]:
    """The conversations in JSON or JSONL text. `name` is what an error calls the text."""
    if log := parse_log(text, name):
        return of_log(log, name)
    if listed := parse_tool_list(text):
        return [Conversation([], listed.tools)]
    conversations: list[Conversation] = []
    loose: list[Message] = []  # JSONL with one message to a line
    for start, value in values(text, name):
        try:
            if _is_message(value) or (loose and _is_item(value)):
                loose.append(checked(value))
            else:
                conversations += _conversations(value)
        except RecursionError:
            raise BadInput(f"{name}, line {line_of(text, start)}: {TOO_DEEP}") from None
        except BadInput as error:
            path = error.path if isinstance(error, Fault) else []
            is_other = isinstance(error, Foreign) and not (conversations or loose or any(path))
            kind = NoConversation if is_other else BadInput
            raise kind(f"{name}, line {line_of(text, start)}{place(path)}: {error}") from None
    if loose:
        conversations.append(Conversation(loose))
    if not any(conversation.messages for conversation in conversations):
        raise NoConversation(f"{name} holds no conversation. Expected {SHAPES}.")
    return conversations


def of_log(log: Log, name: str) -> list[Conversation]:
    """One for each array that a window held, since a compaction or a rewind starts a new one."""
    for what, count in log.left_out.items():
        logging.getLogger("contextlab").warning("Left out of %s: %s (%s)", name, what, count)
    found = [
        Conversation(
            [entry.message for entry in stretch.entries],
            model=(stretch.calls[-1].model or None) if stretch.calls else None,
            title=f"{thread.name}, after a {stretch.opening}" if at else thread.name,
            settings=Settings(unseen=("the tools, and any system prompt that was not logged",)),
        )
        for thread in log.threads
        for at, stretch in enumerate(thread.stretches)
        if stretch.entries
    ]
    if not found:
        raise NoConversation(f"{name} is a log of {log.agent} with no message in it.")
    return found


def _is_item(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and ("role" in value or "type" in value)
        and _HOLDERS.isdisjoint(value)
        and not isinstance(value.get("input"), list)
    )


def _is_message(value: Any) -> bool:
    """A key called `type` is not enough: package.json and most logs have one."""
    return is_foreign(value) or (
        _is_item(value)
        and ("role" in value or "call_id" in value or value["type"] in ("message", "reasoning"))
    )


def _conversations(value: Any) -> list[Conversation]:
    if not isinstance(value, list) or any(_is_message(v) or is_turn(v) for v in value):
        return [conversation_in(value)]
    return [inside(at, conversation_in, held) for at, held in enumerate(value)]
