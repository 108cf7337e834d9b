"""The email thread that Ollama cuts, and what a cut leaves of a prompt."""

from collections.abc import Sequence
from typing import NamedTuple

from contextlab.models.client import Client
from contextlab.models.cut import Cut, predict_cut
from contextlab.models.model import model
from contextlab.tokens.base import Token, Tokenizer

# One release for each rule, by the releases that follow it.
RULES = {"up to 0.24": "0.24.0", "0.30.0 to 0.30.10": "0.30.0", "0.30.11 and later": "0.30.11"}

_PLACEHOLDER = "PLACEHOLDER"
_MOST_TOKENS_A_LINE = 16


class Size(NamedTuple):
    lines: int
    small_window: int
    large_window: int


FULL = Size(600, 4096, 16384)
# No window is under 2,048, because Ollama raises a smaller one to that for models that see images.
QUICK = Size(200, 2048, 4096)


def size_for(trained_length: int | None, quick: bool) -> Size:
    """The experiment's size: smaller if asked, or if the model was trained on too little."""
    wanted = QUICK if quick else FULL
    if trained_length is None or trained_length >= wanted.large_window:
        return wanted
    lines = min(trained_length * 3 // 4 // _MOST_TOKENS_A_LINE, wanted.lines)
    return Size(lines, min(trained_length // 2, QUICK.small_window), trained_length)


class Wrapping:
    """What a model's template puts around one user message, as the server itself renders it."""

    def __init__(self, client: Client, name: str, window: int) -> None:
        self.tokenizer: Tokenizer = model(client, name).tokenizer
        request = {
            "model": name,
            "messages": [{"role": "user", "content": _PLACEHOLDER}],
            "stream": False,
            "think": False,
            "options": {"num_ctx": window, "num_predict": 1},
        }
        shown = client.call("/api/chat", request | {"_debug_render_only": True})
        rendered = shown.get("_debug_info", {}).get("rendered_template") or _PLACEHOLDER
        before, _, after = rendered.partition(_PLACEHOLDER)
        # The server adds the start token after rendering, so only its count shows it.
        unseen = client.call("/api/chat", request)["prompt_eval_count"] - self.tokenizer.count(
            rendered
        )
        self._before = [Token(-1, b"<bos>")] * unseen + self.tokenizer.tokens(before)
        self._after = self.tokenizer.tokens(after)

    def around(self, tokens: Sequence[Token]) -> list[Token]:
        return [*self._before, *tokens, *self._after]

    def prompt(self, text: str) -> list[Token]:
        """Every token that the model is sent for this message."""
        return self.around(self.tokenizer.tokens(text))


class Remains(NamedTuple):
    cut: Cut
    head: str
    lost: str
    tail: str


def remains(prompt: Sequence[Token], window: int, version: str, keep: int | None = None) -> Remains:
    cut = predict_cut(len(prompt), window, version, keep)
    resumes = len(prompt) - cut.tail
    parts = (prompt[: cut.head], prompt[cut.head : resumes], prompt[resumes:])
    texts = (b"".join([t.data for t in part]).decode(errors="backslashreplace") for part in parts)
    return Remains(cut, *texts)
