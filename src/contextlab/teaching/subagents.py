"""A caller and a subagent, as two real loops. Scripts stand in for the model in both."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from contextlab.context.messages import Message
from contextlab.errors import BadInput
from contextlab.provenance import Source
from contextlab.teaching.code_tree import FAILED, Tree, read_file, truncated_at

SCRIPTED = Source("illustration", "a script stands in for the model; tokens counted as for gpt-4o")
QUESTION = "Which files touch authentication?"
WORDS = ("password", "authenticate")
HINTS = ("token",)  # words that may or may not be about QUESTION
READ_LIMIT = 35

Policy = Callable[[list[Message]], Message]  # a model: from the messages so far to the next one
Tools = Mapping[str, Callable[..., str]]


def loop(policy: Policy, messages: list[Message], tools: Tools) -> list[Message]:
    """Ask, run the tool that was asked for, and ask again, until the reply is an answer."""
    messages = list(messages)
    while True:
        messages.append(reply := policy(messages))
        if "tool_calls" not in reply:
            return messages
        call = called(reply)
        messages.append({"role": "tool", "content": tools[call["name"]](**call["arguments"])})


def called(message: Message) -> Message:
    return dict(message["tool_calls"][0]["function"])


def opening(task: str) -> list[Message]:
    system = "You are a coding agent. Use your tools, then answer briefly."
    return [{"role": "system", "content": system}, {"role": "user", "content": task}]


def brief(question: str, tree: Tree) -> list[Message]:
    """All that a reader starts with: the question, then one file's name a line."""
    return opening("\n".join([question, *tree]))


def reads(messages: Sequence[Message]) -> Iterator[tuple[str, str]]:
    """Each file that was asked for, with what came back."""
    for call, result in zip(messages[2::2], messages[3::2], strict=False):
        if called(call)["name"] == "read_file":
            yield called(call)["arguments"]["path"], result["content"]


def mentions(text: str, words: Sequence[str]) -> bool:
    """Whether a read's result has one of the words. The tool's own notices do not count."""
    text = (text.rpartition("\n")[0] if truncated_at(text) else text).casefold()
    return not text.startswith(FAILED) and any(word.casefold() in text for word in words)


def reader(messages: list[Message], words: Sequence[str] = WORDS) -> Message:
    """Reads each file once, then names those in which it saw one of the words."""
    files, done = messages[1]["content"].split("\n")[1:], len(messages) // 2 - 1
    if done < len(files):
        return _call("read_file", path=files[done])
    return _answer([path for path, text in reads(messages) if mentions(text, words)])


def conclusion_only(messages: list[Message], _words: Sequence[str] = WORDS) -> str:
    return str(messages[-1]["content"])


def with_gaps(messages: list[Message], words: Sequence[str] = WORDS) -> str:
    """The conclusion, with what the transcript shows that it does not cover."""
    seen = dict(reads(messages))
    failed = [path for path, text in seen.items() if text.startswith(FAILED)]
    hints = HINTS if tuple(words) == WORDS else ()
    unsure = [p for p, text in seen.items() if mentions(text, hints) and not mentions(text, words)]
    report = {
        "conclusion": conclusion_only(messages),
        "files_read": len(seen) - len(failed),
        "truncated_at_line": {p: n for p, text in seen.items() if (n := truncated_at(text))},
        "failed": failed,
        "doubts": {path: f"mentions {' or '.join(HINTS)}, perhaps unrelated" for path in unsure},
    }
    return json.dumps(report, ensure_ascii=False)


def caller(messages: list[Message], words: Sequence[str] = WORDS) -> Message:
    """Delegates, reads on wherever the hand-off says that a read stopped short, and answers."""
    if len(messages) == 2:
        return _call("delegate", task=messages[1]["content"])
    hand_off = messages[3]["content"]
    report = json.loads(hand_off) if hand_off.startswith("{") else {"conclusion": hand_off}
    found = named_in(report["conclusion"])
    unread = [(p, n) for p, n in report.get("truncated_at_line", {}).items() if p not in found]
    if (done := len(messages) // 2 - 2) < len(unread):
        return _call("read_file", path=unread[done][0], after=unread[done][1])
    found += [path for path, text in reads(messages) if mentions(text, words)]
    open_points = [f"I could not read {path}." for path in report.get("failed", [])]
    doubts = report.get("doubts", {}).items()
    open_points += [f"Unsure: {path} {why}." for path, why in doubts if path not in found]
    return _answer(sorted(found), open_points)


def _call(name: str, **arguments: object) -> Message:
    call = {"function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


def _answer(files: list[str], open_points: Sequence[str] = ()) -> Message:
    lines = [f"I found {len(files)}:", *(f"- {path}" for path in files), *open_points]
    return {"role": "assistant", "content": "\n".join(lines)}


def named_in(answer: str) -> list[str]:
    return [line[2:] for line in answer.split("\n") if line.startswith("- ")]


def words_in(text: str) -> list[str]:
    """Spaces or commas part the words, and "double quotes" hold a phrase together."""
    return [phrase or word for phrase, word in re.findall(r'"([^"]+)"|([^\s,]+)', text)]


def as_typed(words: Sequence[str]) -> str:
    return " ".join(word if words_in(word) == [word] else f'"{word}"' for word in words)


class Settings(NamedTuple):
    """What `investigate` is given."""

    tree: Tree
    words: Sequence[str] = WORDS
    limit: int = READ_LIMIT
    gaps: bool = False
    failing: str | None = None


@dataclass(frozen=True)
class Search:
    settings: Settings
    caller: list[Message]
    subagent: list[Message]
    truth: list[str]  # the files that hold one of the words anywhere

    @property
    def found(self) -> list[str]:
        return named_in(self.caller[-1]["content"])

    @property
    def missed(self) -> list[str]:
        return sorted(set(self.truth) - set(self.found))


def investigate(
    tree: Tree,
    words: Sequence[str] = WORDS,
    limit: int | None = READ_LIMIT,
    gaps: bool = False,
    failing: str | None = None,
) -> Search:
    """Run both loops. With `gaps`, the hand-off says what it does not cover.

    `words` is a list, or one text of them. The subagent's read of the file `failing` fails.
    """
    words = words_in(words) if isinstance(words, str) else [word for word in words if word]
    if not words:
        raise BadInput("Give at least one word to look for.")
    if limit is None:
        limit = max([1, *(len(lines or ()) for lines in tree.values())])
    if limit < 1:
        raise BadInput("Give a read limit of 1 or more, or None for no limit.")
    inner: list[Message] = []

    def delegate(task: str) -> str:
        tools = {
            "read_file": partial(read_file, tree | {failing: None} if failing else tree, limit)
        }
        inner.extend(loop(partial(reader, words=words), brief(task, tree), tools))
        return (with_gaps if gaps else conclusion_only)(inner, words)

    question = QUESTION if tuple(words) == WORDS else f"Which files mention {' or '.join(words)}?"
    tools: Tools = {"delegate": delegate, "read_file": partial(read_file, tree, None)}
    outer = loop(partial(caller, words=words), opening(question), tools)
    truth = [path for path in tree if mentions(read_file(tree, None, path), words)]
    return Search(Settings(tree, words, limit, gaps, failing), outer, inner, truth)
