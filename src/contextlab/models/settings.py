"""The user's choices: the mode, the server's address and the model."""

import os

from contextlab.errors import BadInput
from contextlab.files import home, read_text, write_atomically

DEFAULT_HOST = "http://127.0.0.1:11434"
DEFAULT_MODEL = "gemma4:e2b"
SMALL_MODEL = "gemma3:1b"


def mode() -> str | None:
    """ "live" or "recorded" if CONTEXTLAB_MODE forces one."""
    forced = os.environ.get("CONTEXTLAB_MODE", "").strip().lower()
    if forced not in ("", "live", "recorded"):
        raise BadInput(f"CONTEXTLAB_MODE is {forced!r}. Set it to live or recorded, or unset it.")
    return forced or None


def named_host() -> str | None:
    return os.environ.get("OLLAMA_BASE_URL") or os.environ.get("OLLAMA_HOST") or None


def chosen_model() -> str | None:
    """OLLAMA_MODEL, or else what `contextlab model` last fetched."""
    saved = home() / "model.txt"
    name = os.environ.get("OLLAMA_MODEL") or (read_text(saved) if saved.is_file() else "")
    return name.strip().removesuffix(":latest") or None


def choose_model(name: str) -> None:
    write_atomically(home() / "model.txt", name + "\n")
