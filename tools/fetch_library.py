"""Put the web map's library, as package-lock.json pins it, beside the map's own sources."""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = ROOT / "geodemo_cluster/report/templates/web_map/leaflet"
WANTED = "LICENSE", "dist/leaflet.css", "dist/leaflet.js"


class FetchError(RuntimeError):
    """The library is not here, and npm could not bring it."""


def fetch() -> None:
    """Fetch the library, unless its pinned version is here already."""
    version = json.loads((ROOT / "package.json").read_text("utf-8"))["dependencies"]["leaflet"]
    script = LIBRARY / "leaflet.js"
    if script.is_file() and f"Leaflet {version}," in script.read_text("utf-8"):
        return
    if not (npm := shutil.which("npm")):
        raise FetchError("The web map's library needs npm. Install Node.js, or run `make library`.")
    with TemporaryDirectory() as folder:
        for name in ("package.json", "package-lock.json"):
            shutil.copy(ROOT / name, folder)
        command = [npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise FetchError(f"npm could not fetch the web map's library:\n{done.stderr}")
        LIBRARY.mkdir(exist_ok=True)
        for name in WANTED:
            shutil.copy(Path(folder, "node_modules/leaflet", name), LIBRARY)


if __name__ == "__main__":
    fetch()
