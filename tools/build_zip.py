"""Pack the plugin as dist/geodemo.zip, or to the path given."""

import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from fetch_library import LIBRARY, fetch

ROOT = Path(__file__).resolve().parents[1]
FILES = ("__init__.py", "metadata.txt", "LICENSE", "README.md", "CHANGELOG.md")
FOLDERS = ("geodemo_cluster", "processing_provider", "ui", "resources", "docs")
SUFFIXES = {".py", ".svg", ".png", ".gpkg", ".csv", ".md", ".cu", ".model3", ".qm"}
SUFFIXES |= {".html", ".css", ".js"}


def build(target: Path) -> Path:
    fetch()
    paths = [*(ROOT / name for name in FILES), LIBRARY / "LICENSE"]
    for folder in FOLDERS:
        paths += sorted(path for path in (ROOT / folder).rglob("*") if path.suffix in SUFFIXES)
    target.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(target, "w", ZIP_DEFLATED) as archive:
        for path in paths:
            archive.write(path, "geodemo" / path.relative_to(ROOT))
    return target


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist" / "geodemo.zip"))
