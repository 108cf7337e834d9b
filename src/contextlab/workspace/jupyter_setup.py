"""How JupyterLab is set up for a learner, on their own machine or on a hub."""

import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from contextlab.files import write_atomically
from contextlab.syllabus.progress import STATE_FOLDER
from contextlab.workspace.copy import FIRST_LESSON

EXTENSIONS = Path(__file__).with_name("extensions")

# Defaults for JupyterLab, written once so that the learner can change them.
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
    "notebook-extension/tracker": {"codeCellConfig": {"lineWrap": True}},
}
_LAYOUTS = Path(STATE_FOLDER, "layout")
_PLACE = "contextlab:place"  # Our extension keeps it in JupyterLab's layout.


def write_lab_defaults(config: Path) -> None:
    for plugin, values in _SETTINGS.items():
        path = config / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        if not path.exists():
            write_atomically(path, json.dumps(values))


def lab_options(workspace: Path) -> list[str]:
    return [
        "--LabApp.extension_manager=readonly",
        f"--LabApp.extra_labextensions_path={EXTENSIONS}",
        f"--LabApp.workspaces_dir={workspace.resolve() / _LAYOUTS}",
    ]


def page_of(path: str) -> str:
    """The address, within a server, that opens a file of the workspace."""
    return f"/lab/tree/{quote(path)}"


def last_notebook(workspace: Path) -> str:
    """Where the learner stopped, or else the first lesson."""
    layouts = (workspace / _LAYOUTS).glob("*.jupyterlab-workspace")
    for layout in sorted(layouts, key=lambda path: -path.stat().st_mtime):
        with suppress(OSError, ValueError, LookupError, TypeError):  # Losing the place is no harm.
            path: str = json.loads(layout.read_bytes())["data"][_PLACE]["path"]
            if (workspace / path).is_file():
                return path
    return FIRST_LESSON
