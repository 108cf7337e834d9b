"""OpenAI's encodings, through tiktoken, from the vocabularies that ship with the package."""

import os
import re
import threading
from functools import cache
from itertools import pairwise
from pathlib import Path

from contextlab.errors import Unavailable
from contextlab.files import digest
from contextlab.tokens.base import Tokenizer

# A folder in tiktoken's cache format, where a file is named by the SHA-1 of its address.
VOCABULARIES = Path(__file__).with_name("vocabularies")
SHIPPED = {
    "o200k_base": (
        "fb374d419588a4632f3f557e76b4b70aebbca790",
        "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    ),
    "cl100k_base": (
        "9b5ad71b2ce5302211f9c61530b329a4922fc6a4",
        "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    ),
}
_ALIASES = {"o200k": "o200k_base", "cl100k": "cl100k_base", "o200k_harmony": "o200k_base"}
_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"
_loading = threading.Lock()
# tiktoken's pattern overflows its stack on a run of about a million spaces, so such a run is cut.
_LONGEST_RUN = 128_000
_RUN = re.compile(rf"\s{{2,{_LONGEST_RUN}}}")


def encoding_name(name: str) -> str | None:
    """The shipped encoding that an encoding's or an OpenAI model's name stands for, if any."""
    from tiktoken.model import encoding_name_for_model

    name = name.lower().removeprefix("openai/")
    try:
        encoding = encoding_name_for_model(name)
    except KeyError:
        encoding = name
    encoding = _ALIASES.get(encoding, encoding)
    return encoding if encoding in SHIPPED else None


def verify(name: str) -> None:
    file, expected = SHIPPED[name]
    path = VOCABULARIES / file
    if not path.is_file() or digest(path.read_bytes()) != expected:
        raise Unavailable(f"The {name} vocabulary at {path} is damaged. Reinstall contextlab.")


class OpenAITokenizer(Tokenizer):
    def __init__(self, name: str) -> None:
        import tiktoken

        super().__init__(name)
        verify(name)
        # tiktoken takes its folder from the environment alone; the caller's value is put back.
        with _loading:
            previous = os.environ.get(_CACHE_VARIABLE)
            os.environ[_CACHE_VARIABLE] = str(VOCABULARIES)
            try:
                self.encoding = tiktoken.get_encoding(name)
            finally:
                if previous is None:
                    del os.environ[_CACHE_VARIABLE]
                else:
                    os.environ[_CACHE_VARIABLE] = previous

    def _encode(self, text: str) -> list[int]:
        encode = self.encoding.encode_ordinary
        if len(text) <= _LONGEST_RUN:
            return encode(text)
        runs = (run for run in _RUN.finditer(text) if run.end() - run.start() == _LONGEST_RUN)
        edges = [0, *(run.end() for run in runs), len(text)]
        return [token for start, end in pairwise(edges) for token in encode(text[start:end])]

    def _bytes(self, token_id: int) -> bytes:
        return self.encoding.decode_single_token_bytes(token_id)


@cache
def shipped(name: str) -> OpenAITokenizer:
    return OpenAITokenizer(name)
