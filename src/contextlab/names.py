"""Turn the name of a model, an encoding, a hub repository or a folder into what counts for it."""

import os
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from contextlab.context import model_names
from contextlab.context.hosted import profiles
from contextlab.context.hosted.meter import HostedMeter, text_counter
from contextlab.context.load.bodies import Conversation
from contextlab.context.meter import Framing, Meter
from contextlab.errors import BadInput, Unavailable, UnknownModel
from contextlab.tokens import huggingface, openai
from contextlab.tokens.base import Tokenizer
from contextlab.tokens.estimate.estimator import FAMILIES, estimate, is_weights_file

if TYPE_CHECKING:
    from contextlab.models.model import Model

Name = str | os.PathLike[str]

DEFAULT = "gpt-4o"

_BY_ENCODING = {"o200k_base": "gpt-4o", "cl100k_base": "gpt-4"}
_GEMMA_REPOSITORY = "google/gemma-4-E2B-it"
_KNOWN_NAMES = (
    "Use an OpenAI model or encoding (gpt-4o, cl100k_base), a Hugging Face repository "
    "(owner/name), a folder, or a model that your Ollama has."
)


def tokenizer(name: Name) -> Tokenizer:
    """The tokenizer of an encoding, a model, a hub repository or a folder."""
    name = _text(name)
    if encoding := _encoding(name):
        return openai.shipped(encoding)
    if found := _from_files(name):
        return found
    try:
        return _in_ollama(name).tokenizer
    except Unavailable as error:
        if "gemma" in name.lower():
            raise Unavailable(f"{error} Or pass {_GEMMA_REPOSITORY}, from the hub.") from None
        raise UnknownModel(f"No tokenizer for {name!r} is at hand. {_KNOWN_NAMES}") from None


def family(name: Name) -> str:
    """Which of the fitted estimates suits a model. A file of weights stands for itself."""
    return _family(_text(name))


@lru_cache(maxsize=64)
def _family(name: str) -> str:
    if name in FAMILIES or is_weights_file(name):
        return name
    if encoding := _encoding(name):
        return encoding
    if "gemma" in name.lower():
        return "gemma"
    if found := _profile(name):
        return {"Claude": found.encoding, "Gemini": "gemma"}.get(found.maker, "any")
    raise UnknownModel(
        f"No estimate is fitted for {name!r}. Name an OpenAI, Gemma, Gemini or Claude model, "
        'or pass model="any" for the highest of them.'
    )


def of_request(request: Conversation) -> str:
    """Gemini's requests name their model in the address, which a body does not hold."""
    return request.model or ("gemini" if request.settings.api == "gemini" else DEFAULT)


def meter(name: Name, download: bool = True) -> Meter:
    """What prices messages for a model. An estimate stands in only where the name says whose.

    A name that came from a file or a request is given with `download=False`.
    """
    name = _text(name)
    if is_weights_file(name):
        return _estimating.__wrapped__(name)  # not kept, since the file may be fitted again
    if found := _without_a_server(name, download):
        return found
    try:
        return _in_ollama(name).meter
    except Unavailable:
        if found := _by_family(name):
            return found
        raise _unknown(name) from None


def _unknown(name: str) -> UnknownModel:
    return UnknownModel(
        f'Cannot count for {name!r}. {_KNOWN_NAMES} Or pass model="any" for an estimate.'
    )


@lru_cache(maxsize=16)
def _without_a_server(name: str, download: bool) -> Meter | None:
    if name == "any":
        return _for_any_model()
    if not _is_folder(name):
        parsed, found = model_names.parse(name), _profile(name)
        is_closed = found and (found.maker or parsed.bare.startswith(("grok", "gpt-oss-")))
        is_repository = not parsed.provider and huggingface.is_repository(name)
        if parsed.provider == "ollama":
            return None
        if parsed.provider or (is_closed and not (parsed.is_ollamas or is_repository)):
            if hosted := _by_family(name):
                return hosted
            if not name.startswith("openai/"):  # which also owns repositories on the hub
                return _for_any_model()
            download = False
    if tokenizer := _from_files(name, download):
        return _templated(tokenizer)
    if huggingface.is_repository(name):
        if hosted := _by_family(name):
            return hosted
        raise _unknown(name)
    return None


@lru_cache(maxsize=16)
def _by_family(name: str) -> Meter | None:
    if "gemma" in name.lower():
        return _estimating(name)
    found = _profile(name)
    return HostedMeter(name, found) if found else None


@lru_cache(maxsize=64)
def _profile(name: str) -> profiles.Profile | None:
    found = profiles.family_of(model_names.parse(name).bare)
    # tiktoken knows the encodings of OpenAI's other models, such as those for embeddings.
    found = found or _BY_ENCODING.get(openai.encoding_name(name) or "")
    return profiles.profile(found) if found else None


def _encoding(name: str) -> str | None:
    """One of OpenAI's encodings, if the model uses it."""
    parsed = model_names.parse(name)
    if parsed.is_ollamas or (not parsed.provider and "/" in name):
        return None
    found = _profile(name)
    return found.encoding if found and found.wording == "typescript" else None


@cache
def _for_any_model() -> Meter:
    doubt = "the text is estimated, for no model in particular"
    return Meter("any", text_counter(profiles.profile("open")), Framing(), doubt)


@lru_cache(maxsize=8)
def _estimating(name: str) -> Meter:
    doubt = f"the text is estimated, with no tokenizer for {name} at hand"
    return Meter(name, partial(estimate, family=family(name)), Framing(), doubt)


def _templated(found: huggingface.HuggingFaceTokenizer) -> Meter:
    """A one-message prompt shows what the template always adds, such as a default system prompt."""
    opening = found.count(found.rendered([{"role": "user", "content": "."}]) or "")
    framing = Framing(once=max(opening, Framing.once))
    return Meter(found.name, found.count, framing, "the chat template is given an allowance")


def _text(name: Name) -> str:
    if not isinstance(name, str | os.PathLike) or not os.fspath(name).strip():
        raise BadInput(f"{name!r} is not a model's name. {_KNOWN_NAMES}")
    return os.fspath(name).strip()


def _is_folder(name: str) -> bool:
    folder = os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user
    files = ("tokenizer.json", "tokenizer_config.json")
    return any(os.path.isfile(f"{folder}/{file}") for file in files)  # noqa: PTH113


def _from_files(name: str, download: bool = True) -> huggingface.HuggingFaceTokenizer | None:
    if _is_folder(name):
        return huggingface.from_folder(name, Path(name).expanduser().resolve())
    repository = next(
        (
            held
            for short, held in huggingface.COURSE_TOKENIZERS.items()
            if name.lower() in (short, held.partition("/")[2].lower())
        ),
        name,
    )
    if not huggingface.is_repository(repository):
        return None
    fetch = download and not model_names.parse(name).provider
    folder = huggingface.download(repository) if fetch else huggingface.cached_folder(repository)
    return huggingface.from_folder(name, folder) if folder else None


def _in_ollama(name: str) -> "Model":
    from contextlab.models import connect
    from contextlab.models.model import model

    parsed = model_names.parse(name)
    return model(connect.client(), parsed.listed if parsed.provider == "ollama" else name)
