"""Install Chromium for the web map's tests, unless it is on the PATH."""

import os
import shutil
import subprocess
import sys

NAMES = "chromium", "chromium-browser", "google-chrome"


def on_path() -> str | None:
    return next(filter(None, map(shutil.which, NAMES)), None)


def install() -> None:
    """Take Debian's package where that is allowed, or else Playwright's own build."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        wanted = "--no-install-recommends", "chromium", "fonts-dejavu-core"
        subprocess.run(["apt-get", "-qq", "update"], check=True)
        subprocess.run(["apt-get", "-qq", "--yes", "install", *wanted], check=True, env=quiet)
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__" and not on_path():
    install()
