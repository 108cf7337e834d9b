"""Ask a server what it does, since its version does not settle that."""

from typing import Any

from contextlab.errors import Unavailable
from contextlab.models.chat import refused_length
from contextlab.models.client import Client
from contextlab.models.cut import predict_cut
from contextlab.models.transport import ollama


def behaviour(sent: int, read: int | None, window: int) -> str:
    """What one oversized call shows of a server. `read` is None if it refused."""
    if read is None:
        return "refuses an oversized prompt with an error, and cuts nothing"
    if read >= sent:
        return "reads past num_ctx, up to the model's trained length, and cuts nothing"
    if read >= window - 1:
        return "cuts silently, down to the size of the window"
    if abs(read - predict_cut(sent, window).read) <= 1:  # one fewer without a start token
        return "cuts silently, down to half the window"
    return f"cuts silently, by a rule that this course does not know: it read {read:,} of {sent:,}"


def running_window(client: Client, name: str, num_ctx: int | None = None) -> int:
    """The window that the server really gives a model, which it loads to find out."""
    _chat(client, name, [], {"num_ctx": num_ctx} if num_ctx else {})
    for loaded in client.call("/api/ps")["models"]:
        if loaded["name"].removesuffix(":latest") == name and loaded.get("context_length"):
            return int(loaded["context_length"])
    raise Unavailable(f"Ollama {client.version} does not report the window. Update Ollama.")


def probe(client: Client, name: str, window: int) -> str:
    """Send a prompt that is a little too long, and say what became of it."""
    words = window + 64
    message = {"role": "user", "content": " apple" * words}
    reply = _chat(client, name, [message], {"num_ctx": window, "num_predict": 1})
    return behaviour(words, reply.get("prompt_eval_count"), window)


def _chat(
    client: Client, name: str, messages: list[Any], options: dict[str, int]
) -> dict[str, Any]:
    """An empty reply stands for a refusal."""
    body = {"model": name, "messages": messages, "options": options}
    try:
        return client.call("/api/chat", body | {"stream": False, "think": False})
    except ollama.ResponseError as error:
        if refused_length(error, options.get("num_ctx", 0)):
            return {}
        raise Unavailable(f"{name} did not run: {error.error}. Try a smaller model.") from None
