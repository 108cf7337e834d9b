"""Bring a conversation of one's own into the live array."""

from collections.abc import Callable
from io import BytesIO

import ipywidgets as widgets

from contextlab.context.load.conversations import Conversation, parse
from contextlab.context.load.exports import is_zip, unzipped
from contextlab.errors import BadInput, ContextlabError
from contextlab.files import decode
from contextlab.inspection.logs.wording import some
from contextlab.tokens.base import well_formed
from contextlab.views.base import labelled
from contextlab.views.markup import note, prose
from contextlab.views.transfer import Upload

MAX_MESSAGES = 20_000
_REMEDY = "Use contextlab inspect, or split it. Of a ChatGPT export, conversations.json is enough."
_HINT = (
    "JSON or JSONL: a request or its messages for OpenAI, Anthropic, Gemini or Ollama, ShareGPT, "
    "or a ChatGPT export. From Python, paste what print(json.dumps(request)) shows."
)


class Importer(widgets.VBox):
    def __init__(self, use: Callable[[Conversation], None]) -> None:
        self._use, self._name, self._found = use, "", list[Conversation]()
        self.which = widgets.Dropdown(**labelled("Conversation", "100%"))
        self.which.layout.display = "none"
        self.which.observe(self._chosen, "value")
        self.status = widgets.HTML()
        upload = Upload(self.read, "Upload a file", _REMEDY, _HINT)
        super().__init__([upload, self.which, self.status])

    def read(self, content: bytes, name: str) -> None:
        try:
            text = unzipped(BytesIO(content), name) if is_zip(name) else decode(content, name)
            found = parse(text, name)
        except ContextlabError as error:
            self._refuse(error)
            return
        self._name, self._found, self.which.options = name, found, []
        titles = (well_formed(c.title[:80]) or f"{len(c.messages):,} messages" for c in found)
        self.which.options = [(f"No. {at + 1}: {title}", at) for at, title in enumerate(titles)]
        self.which.layout.display = None if len(found) > 1 else "none"
        self.which.value = 0

    def forget(self) -> None:
        """The array holds something else now, so that "Loaded" would be untrue."""
        self.which.value, self.status.value = None, ""

    def _chosen(self, _change: object) -> None:
        if self.which.value is None:
            return
        conversation = self._found[self.which.value]
        many = len(conversation.messages)
        try:
            if many > MAX_MESSAGES:
                raise BadInput(
                    f"{self._name} has {many:,} messages, and this widget takes {MAX_MESSAGES:,}. "
                    "Use `contextlab inspect`, or split it."
                )
            self._use(conversation)
        except ContextlabError as error:
            self._refuse(error)
        else:
            self.status.value = str(note("good", f"Loaded {some(many, 'message')}."))

    def _refuse(self, error: ContextlabError) -> None:
        self.status.value = str(note("bad", prose(well_formed(str(error)))))
