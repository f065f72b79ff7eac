"""Fetch the web map's library when the package is built. Without npm, the rest is still built."""

from pathlib import Path
from runpy import run_path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = run_path(str(Path(__file__).with_name("fetch_library.py")))
        try:
            library["fetch"]()
        except library["FetchError"] as error:
            self.app.display_warning(f"{error} This package cannot make web maps.")
