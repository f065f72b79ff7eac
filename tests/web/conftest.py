import fetch_library
import pytest
from ensure_chromium import on_path
from playwright.sync_api import sync_playwright
from reader import Reader

fetch_library.fetch()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=on_path())


@pytest.fixture
def open_map(browser, tmp_path):
    """Opens a page from a file, with the network closed. No script may fail or ask for anything."""
    readers = []

    def opened(html, address="", **device):
        (file := tmp_path / f"{len(readers)}.html").write_text(html, "utf-8")
        context = browser.new_context(**{"viewport": {"width": 1200, "height": 700}} | device)
        context.set_offline(True)
        readers.append(Reader(context.new_page(), file.as_uri(), address))
        return readers[-1]

    yield opened
    for reader in readers:
        reader.page.context.close()
    assert [reader.errors + reader.requests for reader in readers] == [[]] * len(readers)
