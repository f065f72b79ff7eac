"""The web map: one HTML file that holds the areas, the groups' portraits and all its code."""

import base64
import hashlib
import json
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..checks import Array
from ..classification.area_names import AreaNames
from ..classification.colours import GREY, OTHER_AREAS_GREY
from ..classification.level import Level
from ..classification.profiles import isolate_direction
from ..classification.subdivision import format_code
from ..classifier import AreaClassifier
from ..compute import progress
from ..compute.threads import in_parallel
from ..data.areas import AreasLike
from ..errors import GeoDemoError
from ..geometry.geoseries import GeoShapes, crs_transform
from ..geometry.globe import ToLonLat
from ..notes import listed
from .pages import render
from .portraits import MAX_CHARTED, variable_bar
from .publication import LEVEL_NOUNS, GroupFigures, Publication, by_domain
from .web_outlines import WebOutlines

SOURCES = Path(__file__).with_name("templates") / "web_map"
LIBRARY = SOURCES / "leaflet"  # tools/fetch_library.py fills it
MODULES = "areas", "drawing", "panel", "search", "main"  # each after those that it imports
BASE_MAP_HOST = "https://tile.openstreetmap.org"
MIN_AREAS_SHOWN = 2  # in a figure, since the mean of one area is its own value
MAX_BARS = 20_000  # in the charts of one level
COMPRESSION = 3  # zlib's usual 6 takes twice as long, to save a twentieth


class NoWebMapError(GeoDemoError):
    """There are no shapes to show, or this copy of the package lacks its map library."""


def classification_web_map(
    classifier: AreaClassifier,
    areas: AreasLike | None = None,
    title: str | None = None,
    *,
    credits: str | None = None,
    id_field: str | None = None,
    name_field: str | None = None,
) -> str:
    """One self-contained HTML page with a map of a classification, which a reader can explore.

    Parameters
    ----------
    classifier : AreaClassifier
    areas : GeoDataFrame, optional
        Other areas than those of the fit.
    title, credits : str, optional
        By default, those that the classification was published with.
    id_field, name_field : str, optional
        The columns to search areas by. By default, those that plainly hold codes and names.

    Returns
    -------
    str
    """
    found = classifier.fitted_assignment() if areas is None else classifier.assign(areas)
    observed, scheme = found.observed, found.scheme
    scheme = replace(scheme, title=title or scheme.title, credits=credits or scheme.credits)
    names = AreaNames.from_areas(observed.areas, id_field, name_field, observed.numbers)
    publication = Publication.from_assignment(replace(found, scheme=scheme), names)
    return web_map_page(publication, _way_to_wgs84(observed.areas.shapes))


def _way_to_wgs84(shapes: GeoShapes | None) -> ToLonLat | None:
    if shapes is None or shapes.crs is None:
        return None
    try:
        return crs_transform(shapes.crs, "EPSG:4326")
    except RuntimeError:  # pyproj's, for a CRS that is not on the Earth
        return None


def web_map_page(
    publication: Publication, to_wgs84: ToLonLat | None, logo: bytes | None = None
) -> str:
    """Make the web map. `to_wgs84` gives degrees on the base map's datum, and `logo` is a PNG."""
    if not (LIBRARY / "leaflet.js").is_file():
        raise NoWebMapError(
            "The web map needs the library Leaflet, which this copy of GeoDemo Cluster lacks. "
            "Run `make library` in the checkout that it came from, and install it again."
        )
    with progress.stage(0, 0.9):
        content = _areas(publication, to_wgs84)
    content |= {
        "levels": [_level(publication, level) for level in publication.scheme.levels],
        "domains": list(by_domain(publication.scheme).items()),
        "membershipWord": publication.membership_word,
        "greys": {"unclassified": GREY, "others": OTHER_AREAS_GREY},
        "baseMapHost": BASE_MAP_HOST,
    }
    library = _text(LIBRARY / "leaflet.js").partition("//# sourceMappingURL")[0]
    scripts = f"/*\n{_text(LIBRARY / 'LICENSE')}*/\n{library}", _own_script()
    return render(
        "web_map/page",
        title=publication.title,
        credits=publication.scheme.credits,
        logo=logo,
        styles=_text(LIBRARY / "leaflet.css") + _text(SOURCES / "style.css"),
        scripts=scripts,
        digests=[hashlib.sha256(script.encode()).digest() for script in scripts],
        base_map_host=BASE_MAP_HOST,
        content=json.dumps(content, separators=(",", ":")).replace("<", r"\u003c"),
    )


def _text(path: Path) -> str:
    return path.read_text("utf-8")


def _own_script() -> str:
    """Join our modules into one, since a page that is opened from disk can import nothing."""
    joined = "".join(_text(SOURCES / f"{name}.js") for name in MODULES)
    return re.sub(r"^(import [^;]+;\n|export )", "", joined, flags=re.MULTILINE)


def _areas(publication: Publication, to_wgs84: ToLonLat | None) -> dict[str, object]:
    """Gather all that the page holds on single areas. Those with no data are shown too."""
    observed, outlines = publication.observed, None
    if observed is not None and (shapes := observed.areas.shapes) is not None:
        shown = observed.with_empty_areas()
        outlines = WebOutlines.from_shapes(shapes, shown.stand_ins, to_wgs84)
    if observed is None or outlines is None or publication.names is None:
        raise NoWebMapError("The web map needs areas with shapes or points, and these have none.")
    own, rings = observed.stand_ins[shown.rows], outlines.rings

    def for_shown(values: Array, blank: int = -1) -> Array:
        return np.append(values, blank)[own]

    numbers = {
        "eastSteps": np.diff(rings.xy[:, 0], prepend=0),
        "southSteps": np.diff(rings.xy[:, 1], prepend=0),
        "ringSizes": np.diff(rings.starts),
        "ringCounts": np.bincount(rings.area_of_ring, minlength=len(own)),
        **{f"level{number}": for_shown(labels) for number, labels in publication.labels.items()},
        **{key: for_shown(values) for key, values in _clarity(publication).items()},
    }
    names = publication.names.for_the_public()
    fields = {"codes": names.ids(), "names": names.names(), "places": names.places()}
    texts = {key: _spelled(values, shown.rows) for key, values in fields.items() if values}
    people = np.ones(len(observed)) if observed.population is None else observed.population
    packed = in_parallel(_packed, [json.dumps(texts).encode(), *map(_by_byte, numbers.values())])
    return {
        "texts": packed[0],
        "numbers": dict(zip(numbers, packed[1:], strict=True)),
        "origin": outlines.origin.tolist(),
        "cell": outlines.cell,
        "isOnGlobe": outlines.is_on_globe,
        "firstView": outlines.first_view(
            for_shown(np.nan_to_num(people) * (publication.top_labels >= 0), 0)
        ),
    }


def _spelled(values: list[object], rows: Array) -> list[str]:
    chosen = map(values.__getitem__, rows.tolist())
    return [value.strip() if type(value) is str else format_code(value) for value in chosen]


def _clarity(publication: Publication) -> dict[str, Array]:
    """Find how clearly each area belongs to its cluster, as far as the method tells."""
    found = {} if publication.poor_fits is None else {"isPoorFit": publication.poor_fits}
    if publication.model is not None:
        result, labels = publication.model.result_, publication.top_labels
        percents = np.rint(100 * np.nan_to_num(result.shares[np.arange(len(labels)), labels]))
        if (percents[labels >= 0] < 100).any():
            found |= {"membership": percents, "runnerUp": result.runners_up}
    return found


def _by_byte(numbers: Array) -> bytes:
    """Lay out whole numbers to compress well: sign last, and all their lowest bytes first."""
    signed = numbers.astype("<i4")
    return ((signed << 1) ^ (signed >> 31)).view(np.uint8).reshape(-1, 4).T.tobytes()


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, COMPRESSION)).decode()


def _level(publication: Publication, level: Level) -> dict[str, object]:
    """Describe a level's groups, with no figure that rests on a single area."""
    labels, figures = publication.labels[level.number], publication.figures[level.number]
    known = np.repeat([[each.size] for each in figures], publication.real.shape[1], axis=1)
    areas, variables = np.nonzero(np.isnan(publication.real))
    np.subtract.at(known, (labels[areas], variables), labels[areas] >= 0)
    bar_count, firsts, groups = min(MAX_CHARTED, MAX_BARS // len(figures)), dict[str, int](), []
    for k, each in enumerate(figures):
        progress.report()
        group, people = each.group, each.population_share
        order = np.argsort(-abs(np.nan_to_num(each.z_scores)), kind="stable")
        order = order[((known[k] >= MIN_AREAS_SHOWN) & np.isfinite(each.values))[order]]
        summary = _summary(publication, each, k - firsts.setdefault(group.parent, k))
        groups.append(
            {
                "code": str(group.code),
                "parent": group.parent,
                "name": group.name,
                "colour": group.colour,
                "size": each.size,
                "people": people if each.size >= MIN_AREAS_SHOWN else None,
                "texts": [group.description, summary, each.whereabouts],
                "bars": [_bar(publication, each, j) for j in order[:bar_count].tolist()],
            }
        )
    return {"number": level.number, "noun": LEVEL_NOUNS[level.number], "groups": groups}


def _bar(publication: Publication, figures: GroupFigures, j: int) -> list[object]:
    bar = variable_bar(publication.top, figures, j)
    return [j, bar.label, bar.value, bar.overall, bar.score, round(bar.reach, 2)]


def _summary(publication: Publication, figures: GroupFigures, position: int) -> str:
    """Say in words how a group differs from its parent, or a cluster from all the areas."""
    if figures.size < MIN_AREAS_SHOWN:
        return "It has one area, whose own figures are not published." * figures.size
    parent, sides = figures.group.parent, dict[str, list[str]]()
    for trait in publication.profiles[parent].leading_traits(position, 3 if parent else 6):
        title = isolate_direction(trait.variable.title)
        sides.setdefault("higher" if trait.z > 0 else "lower", []).append(title)
    text = "; and ".join(f"{side} in {listed(titles)}" for side, titles in sides.items())
    return text and f"Compared with {f'all of {parent}' if parent else 'all areas'}, it is {text}."
