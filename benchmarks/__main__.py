"""python -m benchmarks [SECTION ...]"""

import os
import platform
import sys
from importlib import import_module

import numpy as np

from .data import SEED

SECTIONS = (
    "iterations",
    "scaling",
    "fits",
    "searches",
    "processing",
    "nation",
    "ways_of_working",
    "algorithms",
    "use_speed",
    "regions",
    "borders",
    "studies",
    "publishing",
)
ON_REQUEST = ("gpu", "markets", "papers", "quality", "uses")

if __name__ == "__main__":
    chosen = sys.argv[1:] or SECTIONS
    if not set(chosen) <= {*SECTIONS, *ON_REQUEST}:
        sys.exit(f"The sections are: {' '.join(SECTIONS + ON_REQUEST)}")
    print(
        f"{os.cpu_count()} cores, Python {platform.python_version()}, NumPy {np.__version__}, "
        f"SEED={SEED}"
    )
    for name in chosen:
        import_module(f"benchmarks.{name}").main()
