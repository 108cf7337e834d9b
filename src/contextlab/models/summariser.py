"""A local model as the summariser that `fit` calls."""

from copy import copy

from contextlab.context.summary import Summariser
from contextlab.models.chat import Chat

_REQUEST = (
    "{text}\n\n"
    "Summarise the conversation above in at most {words} words. "
    "Keep names, numbers, findings and decisions exactly. Reply with the summary only."
)


def summarising(chat: Chat) -> Summariser:
    def write(text: str, tokens: int) -> str:
        # Room beyond the aim lets the model end its sentence; `fit` clips a summary and says so.
        writer = copy(chat)
        writer.reserve, writer.think = min(2 * tokens, chat.window // 3), False
        request = _REQUEST.format(text=text, words=min(tokens, writer.reserve) // 2)
        reply = writer.send([{"role": "user", "content": request}])
        summary = reply.message.content or ""
        return f"{summary} [cut short]" if summary and reply.done_reason == "length" else summary

    return Summariser(chat.model, write)
