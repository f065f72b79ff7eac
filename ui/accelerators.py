"""The page that says which accelerators are installed, and how to add them safely."""

import sys
from importlib import metadata

import numpy as np

from ..geodemo_cluster.compute import installed
from ..processing_provider.resources import tr

# CuPy's distributions are named after the CUDA release that they need.
DISTRIBUTIONS = {
    "scipy": ("scipy",),
    "numba": ("numba",),
    "cupy": ("cupy", "cupy-cuda13x", "cupy-cuda12x", "cupy-cuda11x"),
}


def state_of(package: str) -> str:
    """Say whether a package is installed, and its version.

    It is not imported, which is slow and may crash when an install is broken.
    """
    if not installed(package):
        return tr("not installed")
    for distribution in DISTRIBUTIONS[package]:
        try:
            return tr("**installed**, {}").format(metadata.version(distribution))
        except metadata.PackageNotFoundError:
            continue
    return tr("**installed**")


def accelerators_page() -> str:
    """Write the page, as Markdown."""
    pinned = f'"numpy=={np.__version__}"'
    rows = [
        (tr("Package"), tr("State"), tr("Use")),
        ("---", "---", "---"),
        ("NumPy", tr("**installed**, {}").format(np.__version__), tr("Required")),
        ("SciPy", state_of("scipy"), tr("Required")),
        ("numba", state_of("numba"), tr("Optional: faster on large layers")),
        ("CuPy", state_of("cupy"), tr("Optional: runs on an NVIDIA graphics card")),
    ]
    paragraphs = [
        "# " + tr("Accelerators"),
        tr(
            "Everything works without numba and CuPy. An installed accelerator is used only on "
            "layers large enough to gain from it, and the log of each run names what was used."
        ),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]
    if sys.platform == "darwin":
        advice = tr(
            "On macOS, add neither. A signed QGIS may forbid numba's compiler, so it is never "
            "chosen automatically, and CuPy needs an NVIDIA card."
        )
        return "\n\n".join([*paragraphs, advice])
    paragraphs += [
        "## " + tr("Adding one safely"),
        tr(
            "**Replacing the NumPy that came with QGIS can break QGIS.** The commands below pin "
            "it, so pip either finds a release that fits or changes nothing. The plugin never "
            "runs pip itself."
        ),
        tr(
            "Close QGIS and use its own Python ({}.{}): the OSGeo4W Shell on Windows, or "
            "`python3` on Linux."
        ).format(*sys.version_info[:2]),
        f'```\npython -m pip install --user "numba>=0.63" {pinned}\n```',
        tr("CuPy needs an NVIDIA card with its driver and CUDA. For CUDA 12:"),
        f"```\npython -m pip install --user cupy-cuda12x {pinned}\n```",
        tr(
            "If QGIS came from conda or from your Linux distribution, use that package manager "
            "instead (`numba` and `cupy` on conda-forge, `python3-numba` on Debian and Ubuntu)."
        ),
        tr("Then start QGIS and open this page again."),
    ]
    return "\n\n".join(paragraphs)
