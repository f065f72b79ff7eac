"""Use the plugin in the real QGIS desktop, in a new profile: drive_desktop.py [PICTURE_FOLDER].

Needs `qgis` and `xvfb-run` on PATH. The steps are in desktop/steps.py. Screenshots go to
docs/images unless a folder is given. Exits with 1 if a step fails or the plugin raises an error.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from build_zip import ROOT, build

TIME_LIMIT = 900  # seconds
START = """
import sys
sys.dont_write_bytecode = True
sys.path.insert(0, {tools!r})
from desktop import driver, steps
driver.start(steps.{steps}, {folder!r}, {pictures!r})
"""


def drive(folder: Path, pictures: Path, steps: str) -> bool:
    """Start QGIS with the profile in `folder`, and take a list of steps, given by its name."""
    script, log = folder / "start.py", folder / "log.txt"
    places = {"tools": ROOT / "tools", "folder": folder, "pictures": pictures}
    script.write_text(START.format(steps=steps, **{key: str(at) for key, at in places.items()}))
    log.write_text("")
    scratch = folder / "scratch"  # QGIS warns of any layer that lies under TMPDIR
    scratch.mkdir(exist_ok=True)
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24 -dpi 96"]
    qgis = ["timeout", str(TIME_LIMIT), "qgis", "--nologo", "--noversioncheck"]
    # With its own home, since a temporary result is published among the user's documents.
    own = {"QT_QPA_PLATFORM": "xcb", "TMPDIR": scratch, "HOME": folder, "XDG_CONFIG_HOME": folder}
    done = subprocess.run(
        [*screen, *qgis, "--profiles-path", folder, "--code", script],
        env=os.environ | {name: str(value) for name, value in own.items()},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    print(log.read_text(), end="", flush=True)
    passed = done.returncode == 0 and log.read_text().endswith("All steps passed.\n")
    if not passed:
        print(f"QGIS exited with {done.returncode}.\n{done.stderr[-3000:]}")
    return passed


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "docs" / "images"
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        build(Path(temporary, "geodemo.zip"))
        sessions = (drive(Path(temporary), target, steps) for steps in ("STEPS", "AFTER_A_RESTART"))
        sys.exit(0 if all(sessions) else 1)
