"""Prepare a Linux server for a class: its accounts, and the files that they share."""

import os
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from contextlab.errors import BadInput, Unavailable
from contextlab.files import COURSE, read_text, write_atomically
from contextlab.models.client import Client
from contextlab.models.install import Report, install
from contextlab.models.server import private_server

GROUP = "contextlab"
MODEL_USER = "contextlab-ollama"

# All of this is root's. Ollama runs as MODEL_USER, so it can read the models but not change them.
SHARED = Path("/srv/contextlab")
MODELS = SHARED / "models"
TOKENIZERS = SHARED / "tokenizers"
STATE = SHARED / "state"
_MODEL_NAME = SHARED / "model.txt"

# A longer name would make the path of a kernel's socket too long for Linux.
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,19}")
_NO_LOOK_ALIKES = "abcdefghjkmnpqrstuvwxyz23456789"


def check_names(names: Sequence[str]) -> None:
    for name in names:
        if not _NAME.fullmatch(name):
            raise BadInput(
                f"{name!r} cannot be an account's name. Use up to 20 of a-z, 0-9, - and _, "
                "starting with a letter."
            )


def prepare() -> None:
    _require_root()
    os.umask(0o022)
    for folder in (SHARED, MODELS, TOKENIZERS):
        folder.mkdir(parents=True, exist_ok=True)
    STATE.mkdir(mode=0o700, exist_ok=True)
    _run("groupadd", "--force", GROUP)
    if not _exists(MODEL_USER):
        home = f"/var/lib/{MODEL_USER}"
        _run("useradd", "--system", "-m", "-d", home, "-s", "/usr/sbin/nologin", MODEL_USER)


def add_learners(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each new learner's name and password. A learner who has an account keeps it as it is."""
    for name in filter(_exists, names):
        if GROUP not in _run("id", "--groups", "--name", name).split():
            raise BadInput(
                f"This server has an account {name} that is not a learner's. Choose another name, "
                f"or let that account in with: usermod -aG {GROUP} {name}"
            )
    for name in names:
        if not _exists(name):
            parts = ("".join(secrets.choice(_NO_LOOK_ALIKES) for _ in range(4)) for _ in range(3))
            password = "-".join(parts)
            _run("useradd", "-m", "-K", "HOME_MODE=0700", "-s", "/bin/bash", "-G", GROUP, name)
            _run("chpasswd", given=f"{name}:{password}\n")
            yield name, password


def share_model(source: str, report: Report) -> str:
    with private_server(MODELS) as host:
        name = install(source, Client(host), report)
    write_atomically(_MODEL_NAME, name + "\n")
    return name


def shared_model() -> str | None:
    return read_text(_MODEL_NAME).strip() if _MODEL_NAME.is_file() else None


def check_prepared() -> None:
    _require_root()
    if not STATE.is_dir():
        raise Unavailable("This server has no class yet. Make one with: contextlab hub NAME...")


def close_solutions() -> None:
    """Every learner can read the installed package, and an update renews its solutions."""
    for folder in (COURSE / "solutions", COURSE / ".git"):
        if folder.is_dir():
            folder.chmod(0o700)


def _require_root() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise Unavailable("A hub gives each learner a system account. Run this as root, on Linux.")


def _exists(account: str) -> bool:
    return subprocess.run(["id", account], capture_output=True).returncode == 0


def _run(*command: str, given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {done.stderr.strip()}. Mend that and try again.")
    return done.stdout
