"""A meter for a hosted model, which prices each piece by the model's profile."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from math import ceil
from typing import Self

from contextlab.context.hosted import images, wording
from contextlab.context.hosted.profiles import Profile, profile
from contextlab.context.media import Measure, measure
from contextlab.context.messages import Message, Piece, as_text, ids
from contextlab.context.meter import Framing, Meter
from contextlab.context.tools import Tool, unpacked
from contextlab.errors import BadInput
from contextlab.tokens import openai, stand_in

# The models for which the API's own counts show that plain chats are framed just so. GPT-3.5's
# earlier snapshots, and so its alias, have been counted in other ways.
_CHECKED = re.compile(r"gpt-4(o(-mini)?)?(-[\d-]+)?|gpt-3\.5-turbo-0125|(o200k|cl100k)\w*")
_WORDINGS = {"typescript": wording.typescript, "json": wording.as_json, "words": wording.words}
_VERSION = re.compile(r"_(preview_)?\d[\d_]*$")
_ILLUSTRATED_PAGE = (850, 1100)


def text_counter(found: Profile) -> Callable[[str], int]:
    if found.encoding == "any":
        gemma, cl100k = text_counter(profile("gemini-2-5")), openai.shipped("cl100k_base").count
        return lambda text: max(gemma(text), cl100k(text))
    if found.encoding in openai.SHIPPED:
        return openai.shipped(found.encoding).count
    name, scale = found.encoding, found.tokens["token"]
    return lambda text: round(stand_in.tokens(text, name) * scale)


def without_version(tool_type: str) -> str:
    return _VERSION.sub("", tool_type)


def _results_in(message: Message) -> int:
    """Not in a Responses item, whose counts show no quoting."""
    if (role := message.get("role")) != "user" or type(message.get("content")) is str:
        return role == "tool"
    return len(ids(message, "result"))


class HostedMeter(Meter):
    def __init__(self, name: str, found: Profile) -> None:
        self.profile, self._each = found, found.tokens
        if found.wording != "typescript":
            doubt = f"the text is estimated, with no tokenizer for {name} at hand"
        elif _CHECKED.fullmatch(name.lower().removeprefix("openai/").removeprefix("openai:")):
            doubt = ""
        else:
            doubt = f"the framing of {name} is not published"
        framing = Framing(
            **{key: self._fixed(key) for key in ("once", "message", "reply", "tools")}
        )
        super().__init__(name, text_counter(found), framing, doubt)

    def _fixed(self, name: str, times: float = 1) -> int:
        return ceil(self._each[name] * times)

    def at(self, messages: Sequence[Message], place: int) -> Self:
        if not (self.profile.quotes_parallel_results and (own := _results_in(messages[place]))):
            return self
        if own == sum(map(_results_in, messages[max(place - 1, 0) : place + 2])) == 1:
            return self
        twin = copy(self)
        twin.text = lambda text: self.text(json.dumps(text))
        twin.count_text = lambda text: self.count_text(json.dumps(text))
        return twin

    def is_read_again(self, piece: Piece) -> bool:
        switches, rule = self.settings.switches, self.profile.reads_again
        if "all_turns" in switches or (rule == "all" and "current_turn" not in switches):
            return True
        return rule == "turn, and all text" and piece.kind == "thinking"

    def priced(
        self, message: Message, held: Sequence[Piece], part: str
    ) -> Iterator[tuple[str, int]]:
        calls = blocks = shown = 0
        for piece in held:
            if piece.kind == "call":
                calls += 1
                yield from self._call(piece, is_item="role" not in message)
            elif piece.kind == "result":
                yield "template", self._fixed("result")
            elif piece.kind == "thinking":
                shown += len(piece.text)
                yield "thinking", self.text(piece.text)
            elif piece.kind == "sealed":
                # A seal holds the whole of the thinking, of which some may have been shown.
                hidden = max(len(piece.text) * 3 // 4 - self.profile.seal - shown, 0)
                shown = 0
                yield part if piece.name else "thinking", self._fixed("sealed", hidden)
                yield "template", self._fixed("thought")
            elif piece.kind == "tools":
                yield "tools", self._loaded(unpacked(wording.definitions(piece.text)))
            elif piece.kind == "reference":
                tool = self.deferred.get(piece.text)
                yield "tools", self._loaded([tool] if tool else []) + self.text(piece.text)
            else:
                blocks += piece.kind != "name"
                if piece.kind == "text" and piece.name:
                    yield "template", self._fixed("document")
                yield from super().priced(message, [piece], part)
        if blocks > 1:
            yield "template", self._fixed("block", blocks - 1)
        if calls > 1:
            yield "template", self._fixed("parallel") + self._fixed("parallel_call", calls)

    def _call(self, call: Piece, is_item: bool) -> Iterator[tuple[str, int]]:
        """No provider shows the model a call's id."""
        name, framing = (
            self.text(call.name),
            self._fixed("call") + self._fixed("item_call", is_item),
        )
        # Claude and Gemini write each argument by itself, with its text not escaped.
        is_json = self.profile.maker not in ("Claude", "Gemini")
        if is_json or (arguments := wording.arguments(call.text)) is None:
            yield "history", name + self.text(call.text)
        else:
            each = (self.text(key) + self.text(as_text(held)) for key, held in arguments.items())
            yield "history", name + sum(each)
            framing += self._fixed("argument", len(arguments))
        yield "template", framing + name * (self.profile.call_names - 1)

    def media(self, piece: Piece) -> int:
        rule, found = self.profile.image, measure(piece.kind, piece.text)
        if piece.kind == "image":
            return images.tokens(rule, *(found[:2] if found else images.UNMEASURED), piece.name)
        if piece.kind != "document":
            return self._fixed(piece.kind, found.seconds if found else 0)
        pages, text, illustrated, scale = (found or Measure(pages=1))[3:]
        if not pages:
            return self.text(text)
        tokens = self._fixed("item_page" if piece.name == "input_file" else "page", pages)
        tokens += self._fixed("page_text", self.text(text) * scale)
        if self.profile.maker == "OpenAI":  # Its counts show no image of a page that is all text.
            tokens += ceil(illustrated * scale * images.tokens(rule, *_ILLUSTRATED_PAGE))
        return tokens

    def tools(self, tools: Sequence[Message]) -> int:
        listed = list(unpacked(tools))
        tokens = self.framing.tools + sum(map(self._offered, listed))
        tokens += self._fixed("chat_tools", any(tool.as_in_chat for tool in listed))
        return tokens + self._fixed("deferring", any(tool.deferred for tool in listed))

    def _offered(self, tool: Tool) -> int:
        found = self.profile
        if tool.built_in:
            name = without_version(tool.name)
            return found.built_in.get(name) or found.on_server.get(name, 0)
        if not tool.deferred or found.maker not in ("Claude", "OpenAI"):
            return self._definition(tool)
        # OpenAI's model is told what a deferred function does, and Claude is told nothing.
        told = found.maker == "OpenAI" and tool.name
        return self._definition(tool._replace(parameters={})) if told else 0

    def _definition(self, tool: Tool) -> int:
        try:
            text = _WORDINGS[self.profile.wording](tool)
            rated = sum(
                self._fixed(name, many(tool.parameters))
                for name, many in wording.RATED.items()
                if self._each[name]
            )
        except RecursionError:
            raise BadInput(f"The schema of {tool.name!r:.60} is nested too deeply.") from None
        return self._fixed("tool") + self.text(text) + rated

    def _loaded(self, tools: Iterable[Tool]) -> int:
        return self._fixed("loading") + sum(map(self._definition, tools))

    def schema(self, schema: Tool) -> int:
        style = self.profile.output_schema
        if style == "own dialect" and "response_schema" in self.settings.switches:
            return self._fixed("schema") + self._definition(schema)
        if style in ("own dialect", "unread"):
            return 0
        try:
            if style == "json":
                text = as_text(schema.parameters)
            else:
                text = wording.response_format(schema, is_whole=style == "whole response_format")
        except RecursionError:
            raise BadInput("The output schema is nested too deeply.") from None
        return self._fixed("schema") + self.text(text)

    def switched(self) -> int:
        named = self.text(self.settings.chosen) if self._each["named"] else 0
        return named + sum(map(self._fixed, self.settings.switches & self._each.keys()))

    def knows(self, built_in: str) -> bool:
        return without_version(built_in) in self.profile.built_in

    def doubts(self, messages: Sequence[Message], tools: Sequence[Message]) -> Iterator[str]:
        yield from super().doubts(messages, tools)
        is_responses = self.settings.api == "responses" or any("type" in m for m in messages)
        if is_responses and self.profile.maker == "OpenAI":
            yield "the Responses API's framing is not published"
        if self.settings.api == "ollama":
            yield "the request is for Ollama, whose template for this model is not at hand"
