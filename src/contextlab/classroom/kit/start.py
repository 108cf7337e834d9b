"""Install the course from this kit, with no network, and open it: python start.py

It goes to the folder `contextlab` in your home folder, so the kit can be unplugged afterwards.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def main() -> None:
    kit, home = Path(__file__).resolve().parent, Path.home() / "contextlab"
    made_for = json.loads((kit / "kit.json").read_bytes())
    if (sys.platform, "{}.{}".format(*sys.version_info)) != (made_for["os"], made_for["python"]):
        sys.exit(
            f"This kit is for Python {made_for['python']} on {made_for['platform']}. "
            f"Use that, or read the course in a browser: {kit / 'html' / 'index.html'}"
        )
    programs = home / ".venv" / ("Scripts" if os.name == "nt" else "bin")
    python, stamp = str(programs / "python"), home / ".venv" / "kit.stamp"
    if not (stamp.is_file() and stamp.read_text() == made_for["build"]):
        print("Installing. This takes a minute or two.", flush=True)
        install = [python, "-m", "pip", "install", "--no-index", "--no-deps", "--force-reinstall"]
        wheels = [path.name for path in (kit / "wheels").glob("*.whl")]
        for command in ([sys.executable, "-m", "venv", str(home / ".venv")], [*install, *wheels]):
            if subprocess.run(command, cwd=kit / "wheels").returncode:
                sys.exit(f"That failed. You can still read {kit / 'html' / 'index.html'}")
        stamp.write_text(made_for["build"])
    subprocess.run([python, "-m", "contextlab", "setup", "--kit", str(kit)])
    if sys.argv[1:] != ["setup"]:
        workspace = home / "my-course"
        print(f'Without the kit, open it with: "{programs / "contextlab"}" start "{workspace}"')
        course = subprocess.Popen([python, "-m", "contextlab", "start", workspace, *sys.argv[1:]])
        while course.returncode is None:
            with suppress(KeyboardInterrupt):
                course.wait()


if __name__ == "__main__":
    main()
