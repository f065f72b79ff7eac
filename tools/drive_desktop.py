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

TIME_LIMIT = 400  # seconds
START = """
import sys
sys.dont_write_bytecode = True
sys.path.insert(0, {tools!r})
from desktop import driver, steps
driver.start(steps.STEPS, {folder!r}, {pictures!r})
"""


def drive(folder: Path, pictures: Path) -> bool:
    pictures.mkdir(parents=True, exist_ok=True)
    build(folder / "geodemo.zip")
    script, log = folder / "start.py", folder / "log.txt"
    script.write_text(
        START.format(tools=str(ROOT / "tools"), folder=str(folder), pictures=str(pictures))
    )
    log.touch()
    scratch = folder / "scratch"  # QGIS warns of any layer that lies under TMPDIR
    scratch.mkdir()
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24 -dpi 96"]
    qgis = ["timeout", str(TIME_LIMIT), "qgis", "--nologo", "--noversioncheck"]
    done = subprocess.run(
        [*screen, *qgis, "--profiles-path", folder, "--code", script],
        env=os.environ | {"QT_QPA_PLATFORM": "xcb", "TMPDIR": str(scratch)},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    print(log.read_text(), end="")
    passed = done.returncode == 0 and log.read_text().endswith("All steps passed.\n")
    if not passed:
        print(f"QGIS exited with {done.returncode}.\n{done.stderr[-3000:]}")
    return passed


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "docs" / "images"
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(0 if drive(Path(temporary), target) else 1)
