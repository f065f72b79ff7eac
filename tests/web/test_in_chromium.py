"""The web map in headless Chromium, from a file, with the network closed."""

from io import BytesIO
from urllib.parse import quote

import geopandas
import numpy as np
import pytest
import shapely
from PIL import Image
from real_layers import LEICESTER, LEICESTER_VARIABLES

from geodemo_cluster import AreaClassifier, KMeans
from geodemo_cluster.report import classification_web_map

ODD = "</script><!--<script><img src=//x.invalid/a onerror=alert(1)> & \"' {{ 7*7 }} \u2028 أحياء"
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


def squares(count=36, side=0.01, west=10.0, crs=4326):
    """Rows of six squares, whose western half is unlike the eastern."""
    y, x = np.divmod(np.arange(count), 6)
    shapes = shapely.box(west + x * side, 50 + y * side, west + (x + 1) * side, 50 + (y + 1) * side)
    noise = np.random.default_rng(0).normal(0, 0.1, (2, count))
    columns = {
        "id": [f"A{k}" for k in range(count)],
        "a": 1 + (x > 2) + noise[0],
        "b": 2 + noise[1],
    }
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=crs)


def in_two(areas, **more):
    return AreaClassifier(["a", "b"], n_clusters=2, method=KMeans(), scaling=None, **more).fit(
        areas
    )


@pytest.fixture(scope="module")
def leicester():
    """The page, the areas with their results, and the groups."""
    areas = geopandas.read_file(LEICESTER)
    areas["ward"] = np.where(areas.centroid.x < 458_000, "West End", "St. Éloi")
    settings = {"population": "population", "place": "ward", "n_clusters": 4, "subgroups": [2, 2]}
    classifier = AreaClassifier(LEICESTER_VARIABLES, **settings).fit(areas)
    groups = classifier.groups_
    return classification_web_map(classifier), areas.join(classifier.result_), groups


def inside(areas, row):
    """A point well inside an area, on WGS 84, which is over 100 m from Britain's own datum."""
    point = areas.geometry[[row]].representative_point().to_crs(4326)[row]
    return point.x, point.y


def test_a_click_tells_an_areas_groups_and_how_clearly_it_belongs(open_map, leicester):
    html, areas, _ = leicester
    reader = open_map(html)
    for row in (areas.area.idxmin(), areas.area.idxmax(), areas.u_max.idxmin()):
        reader.look_at(*inside(areas, row), 17)
        card, own = reader.click_middle(), areas.loc[row]
        assert card.split()[1] == own.id and own.ward in card
        for code, name in own[["cluster", "cl_name", "level3", "l3_name"]].to_numpy().reshape(2, 2):
            assert f"{code} {name}" in card
    assert f"Borderline: {own.u_max:.0%}" in card and f"Next closest:\n{own.second} " in card
    members = areas[areas.cluster == own.cluster]
    assert f"{len(members)} areas · {members.population.sum() / 329_839:.0%} of the people" in card
    assert reader.page.locator(".chart li:visible").count() == 10
    reader.page.click("summary")
    assert reader.page.locator("details li:visible").count() == 60


def test_levels_and_a_group_alone_are_painted_and_kept_in_the_address(open_map, leicester):
    html, areas, groups = leicester
    reader, land = open_map(html), areas.area.groupby(areas.cluster).sum()
    top, second = (groups[groups.level == level] for level in (1, 2))
    shares = np.array(reader.shares(top.colour))
    assert shares / shares.sum() == pytest.approx(land / land.sum(), abs=0.06)
    reader.press("8 groups")
    assert min(reader.shares(second.colour)) > 0
    reader.press(f"2b {second.name.iloc[3]}")
    assert np.flatnonzero(reader.shares(second.colour)).tolist() == [3]
    shared = open_map(html, reader.address)
    assert shared.address == reader.address and "level=2&only=2b" in shared.address
    assert shared.card == reader.card and f"{sum(areas.level2 == '2b')} areas" in shared.card
    assert shared.shares(second.colour) == pytest.approx(reader.shares(second.colour), rel=0.05)
    shared.press("4 clusters")
    assert np.flatnonzero(shared.shares(top.colour)).tolist() == [1]
    shared.press(f"2a {second.name.iloc[2]}")  # in the cluster's card
    assert shared.address == "level=2&only=2a"


def test_search_finds_codes_and_places_on_a_phone(open_map, leicester):
    html, areas, _ = leicester
    reader = open_map(html, **PHONE)
    reader.find("st eloi ward")
    assert float(reader.address.split("_")[2]) > areas.to_crs(4326).total_bounds[[0, 2]].mean()
    reader.find(f" {areas.id[500].lower()}")
    assert areas.id[500] in reader.card and f"area={areas.id[500]}" in reader.address
    reader.page.get_by_role("button", name="Close").tap()
    assert reader.page.is_visible("#legend") and "area=" not in reader.address
    assert reader.page.evaluate("document.documentElement.scrollWidth") == 360
    assert reader.picture().height > 300
    reader.page.get_by_role("combobox").fill("nowhere")
    assert reader.page.inner_text("#matches") == "Nothing found"
    reader.page.get_by_role("combobox").fill("E000")
    assert f"{areas.id.str.startswith('E000').sum() - 8} more" in reader.page.inner_text("#matches")


def test_search_finds_a_group_by_its_name(open_map):
    reader = open_map(classification_web_map(in_two(squares()).rename({2: "Students"})))
    reader.find("student")
    assert "Students" in reader.card and "Show all again" in reader.card


def test_the_keyboard_is_enough(open_map):
    reader = open_map(classification_web_map(in_two(squares())), "view=13_50.025_10.025")
    keys, focused = reader.page.keyboard, reader.page.locator(":focus")
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    assert reader.card.split()[1] == "A14" and "A14" in reader.page.text_content("#spoken")
    with reader.repainting():
        keys.press("Escape")
    assert not reader.page.is_visible("#card")
    with reader.repainting():
        keys.press("ArrowRight")
    keys.press("Enter")
    assert reader.card.split()[1] == "A15"
    while not (focused.get_attribute("data-key") or "").startswith("row"):
        keys.press("Tab")
    keys.press("Space")
    assert "only=1" in reader.address and focused.get_attribute("aria-pressed") == "true"


def test_users_text_stays_text(open_map):
    areas = squares().assign(town=ODD, name=ODD + "!")
    areas.loc[7, "id"] = code = f"{ODD}#&area=%"
    areas = areas.rename(columns={"b": ODD})
    classifier = AreaClassifier(["a", ODD], n_clusters=2, place="town").fit(areas)
    html = classification_web_map(classifier.rename({1: ODD, 2: ODD + "2"}), None, ODD, credits=ODD)
    reader = open_map(html, f"only={quote(ODD)}&level={quote(ODD)}&view=x_1e999_&area=%E0%A4")
    reader.find(code)
    for part in ("title", "h1", "footer", "#legend", "#card .area", ".portrait h2", ".chart"):
        assert ODD in reader.page.text_content(part), part
    assert reader.page.locator("img").count() == 0 and "<" not in reader.address
    assert code in open_map(html, reader.address).page.text_content("#card")


def test_only_the_reader_turns_on_the_base_map_which_is_credited(open_map):
    reader = open_map(html := classification_web_map(in_two(squares())), "view=12_50.03_10.03")
    page = reader.page
    refused = "fetch('https://x.invalid').then(() => false, () => true)"
    assert page.evaluate(refused) and not reader.requests
    assert any("Content Security Policy" in error for error in reader.errors)
    Image.new("RGB", (256, 256), "#777777").save(tile := BytesIO(), "png")
    reader.tile = tile.getvalue()
    page.get_by_label("Street map").check()
    page.wait_for_selector(".leaflet-tile-loaded")
    assert "© OpenStreetMap contributors" in page.inner_text("#map")
    assert {url.split("/")[2] for url in reader.requests} == {"tile.openstreetmap.org"}
    page.wait_for_selector("img[src$='/12/2162/1388.png']")
    assert not open_map(html, reader.address).page.is_checked("#base")
    page.get_by_label("Street map").uncheck()
    assert "OpenStreetMap" not in page.inner_text("#map")
    reader.errors.clear()
    reader.requests.clear()


@pytest.mark.filterwarnings("ignore:Values are missing")
def test_points_without_a_crs_and_with_an_unclassified_one(open_map):
    areas = squares(crs=None, side=1000)
    areas = areas.set_geometry(areas.centroid)
    areas.loc[8, ["a", "b"]] = np.nan
    classifier = in_two(areas)
    reader = open_map(classification_web_map(classifier))
    assert min(reader.shares(classifier.groups_.colour)) > 0.002
    assert not reader.page.is_visible("#base") and not reader.page.inner_text("#levels")
    reader.find("A8")
    reader.page.keyboard.press("Escape")
    reader.find("A8")
    assert reader.click_middle().split("\n")[1:4] == ["A8", "", "Not classified"]
    assert "too little data" in reader.card


def test_a_group_that_lies_elsewhere_is_brought_into_view(open_map):
    classifier = in_two(squares())
    east = classifier.groups_.loc[classifier.result_.cluster.iloc[5]]
    reader = open_map(classification_web_map(classifier))
    reader.look_at(10.005, 50.025, 16)
    assert reader.shares([east.colour]) == [0]
    reader.press(f"{east.name} {east['name']}")
    assert reader.shares([east.colour])[0] > 0.05


def test_a_far_island_does_not_shrink_the_first_view_and_lies_across_180(open_map):
    areas = squares(60, side=0.1, west=-170)
    areas.loc[59, "geometry"] = shapely.Polygon([(179, 52), (-179, 52), (-179, 53), (179, 53)])
    classifier = in_two(areas)
    reader = open_map(classification_web_map(classifier))
    assert sum(reader.shares(classifier.groups_.colour)) > 0.2
    reader.press("Show the far areas too")
    assert float(reader.address.split("_")[2]) == pytest.approx(-175.2, abs=0.1)
    reader.look_at(-180, 52.5, 8)
    assert "A59" in reader.click_middle()


def test_a_town_too_small_to_see_still_shows_in_full_colour(open_map):
    country, town = squares(36, side=1).assign(a=1), squares(60, side=1e-4, west=12.5).assign(a=5)
    town = town.set_geometry(town.translate(0, 3.5))
    classifier = in_two(geopandas.pd.concat([country, town], ignore_index=True).drop(columns="id"))
    reader = open_map(classification_web_map(classifier))
    town_share, country_share = reader.shares(classifier.groups_.colour)
    assert town_share > 0 and country_share < 0.001
    with reader.repainting():
        reader.page.get_by_label("Fade open country").uncheck()
    assert reader.shares(classifier.groups_.colour)[1] > 0.3
