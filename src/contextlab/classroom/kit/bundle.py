"""Put a kit together."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from contextlab.classroom.kit import models, site, wheels
from contextlab.errors import BadInput
from contextlab.files import digest, write_atomically

_PARTS = ("wheels", "tokenizers", "html", "model", "start.py", "kit.json", "README.txt")
_READ_ME = """contextlab: a course on tokens and context windows

With Python {python} on {platform}, open a terminal in this folder and run:

    python start.py

It needs no network. If it does not work, open html/index.html in any browser.
"""


def bundle(
    folder: Path, platform: str, python: str, model: str, step: Callable[[str], None]
) -> None:
    if platform not in wheels.PLATFORMS:
        raise BadInput(f"Unknown platform {platform!r}. Choose: {', '.join(wheels.PLATFORMS)}.")
    if not re.fullmatch(r"3\.(1[1-9]|[2-9]\d)", python):
        raise BadInput(f"{python!r} is not a Python that contextlab runs on. Write one like 3.12.")
    # Built aside, so that a failure leaves nothing that looks like a kit.
    kit = folder / ".unfinished"
    left_by_us = {kit.name, *_PARTS} if kit.is_dir() else set()
    if folder.exists() and {path.name for path in folder.iterdir()} - left_by_us:
        raise BadInput(f"{folder} is not empty. Name a new folder.")
    modelfile = models.modelfile_of(model) if model else ""
    target = wheels.PLATFORMS[platform]
    for name in (*_PARTS, kit.name):
        if (folder / name).is_dir():
            shutil.rmtree(folder / name)
    kit.mkdir(parents=True)
    step("wheels")
    (kit / "wheels").mkdir()
    own = wheels.write_own_wheel(kit / "wheels")
    wheels.download_needs(own.parent, target, python)
    step("tokenizers")
    models.pack_tokenizers(kit)
    step("web pages")
    site.write_site(kit / "html")
    if model:
        step("model")
        models.pack_model(kit, model, modelfile)
    shutil.copyfile(Path(__file__).with_name("start.py"), kit / "start.py")
    made_for = {"platform": platform, "os": target.sys_platform, "python": python}
    write_atomically(kit / "kit.json", json.dumps(made_for | {"build": digest(own.read_bytes())}))
    write_atomically(kit / "README.txt", _READ_ME.format(**made_for))
    for part in kit.iterdir():
        part.replace(folder / part.name)
    kit.rmdir()
