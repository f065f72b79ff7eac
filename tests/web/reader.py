"""What a reader does with a web map, and what they then see."""

from contextlib import contextmanager
from io import BytesIO

from PIL import Image


class Reader:
    def __init__(self, page, file, address):
        self.page, self.file, self.errors, self.requests = page, file, [], []
        self.tile = None  # the picture that answers a request, in place of any server
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("console", lambda said: said.type == "error" and self.errors.append(said.text))
        page.route(lambda url: not url.startswith("file:"), self._intercept)
        page.goto(f"{file}#{address}")
        page.wait_for_selector("body[data-painted]")

    def _intercept(self, route):
        self.requests.append(route.request.url)
        route.fulfill(body=self.tile, content_type="image/png") if self.tile else route.abort()

    @contextmanager
    def repainting(self):
        count = self.page.get_attribute("body", "data-painted")
        yield
        self.page.wait_for_selector(f"body:not([data-painted='{count}'])")

    def look_at(self, lon, lat, zoom):
        with self.repainting():
            self.page.goto(f"{self.file}#view={zoom}_{lat}_{lon}")

    def press(self, name):
        with self.repainting():
            self.page.get_by_role("button", name=name).first.click()

    def find(self, text):
        with self.repainting():
            self.page.get_by_role("combobox").fill(text)
            self.page.keyboard.press("Enter")

    def click_middle(self):
        self.page.click("#map")
        return self.card

    @property
    def card(self):
        return self.page.inner_text("#card")

    @property
    def address(self):
        return self.page.evaluate("location.hash.slice(1)")

    def picture(self):
        box = self.page.locator("#map").bounding_box()
        return Image.open(BytesIO(self.page.screenshot(clip=box))).convert("RGB")

    def shares(self, colours):
        """The share of the map that has each colour."""
        picture = self.picture()
        counts = {f"#{bytes(rgb).hex()}": n for n, rgb in picture.getcolors(1 << 24)}
        return [counts.get(colour, 0) / (picture.width * picture.height) for colour in colours]
