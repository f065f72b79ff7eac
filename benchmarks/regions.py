"""Regions against GeoDa's SKATER and REDCAP and scikit-learn's Ward; limits; and speed."""

import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
import numpy as np
import pygeoda
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering

from geodemo_cluster import Regions, find_regions, weights
from geodemo_cluster.checks import Array

from .data import SHARED, census
from .timing import at_least, at_most, row, seconds, table

TRACTS = "us_tracts_2000"
FIELDS = ("pct_", "Lden", "NO2", "PM25", "Veg", "Pct", "Tx", "Niv")
# The search's constants were chosen on the first four, and never on the others.
LAYERS = {
    "Illinois tracts": (TRACTS, "id LIKE '17%'"),
    "Texas tracts": (TRACTS, "id LIKE '48%'"),
    "US counties": ("us_counties", None),
    "Lyon": ("lyon_iris", None),
    "Ohio tracts": (TRACTS, "id LIKE '39%'"),
    "Georgia tracts": (TRACTS, "id LIKE '13%'"),
    "Washington tracts": (TRACTS, "id LIKE '53%'"),
    "West Yorkshire": (
        "ew_lsoa",
        "district IN ('Leeds', 'Bradford', 'Kirklees', 'Wakefield', 'Calderdale')",
    ),
}
LARGE = {"England and Wales": ("ew_lsoa", None), "US tracts": (TRACTS, None)}
REDCAPS = ("fullorder-wardlinkage", "fullorder-completelinkage", "fullorder-averagelinkage")


@dataclass(frozen=True)
class Layer:
    areas: Any

    @property
    def X(self) -> Array:
        return self.areas[[name for name in self.areas if name.startswith(FIELDS)]].to_numpy(float)

    def touching(self) -> Any:
        return weights.shared_borders(self.areas).touching

    def regions(self, count: int | None, **options: Any) -> Regions:
        links, people = weights.from_sparse(self.touching()), self.areas.get("population")
        return find_regions(self.X, links, count, amounts=people, coords=self.areas, **options)


@cache
def read(name: str, complete: bool = False) -> Layer:
    file, where = (LAYERS | LARGE)[name]
    areas = geopandas.read_file(SHARED / f"{file}.gpkg", where=where)
    layer = Layer(areas)
    return Layer(areas[~np.isnan(layer.X).any(axis=1)]) if complete else layer


def main() -> None:
    if SHARED.is_dir():
        _likeness()
        _limits()
        _against_fgwc()
    _growth()


def _likeness() -> None:
    """Every method gets the same complete rows, z-scores and links, and one measure."""
    table(
        "Explained variance of regions",
        *("Layer", "Areas", "Regions", "SKATER", "REDCAP", "Ward", "Ours", "Lead", "Seconds"),
        "Regions under 5% of the mean: best peer / ours",
    )
    for name in LAYERS:
        layer = read(name, complete=True)
        Z = (layer.X - layer.X.mean(axis=0)) / layer.X.std(axis=0)
        for count in (8, 20, 50):
            start = time.perf_counter()
            ours = layer.regions(count)
            took, links = time.perf_counter() - start, layer.touching().tolil()
            for join in ours.joins:
                links[join.first, join.second] = links[join.second, join.first] = 1
            found = [*_peers(Z, links.tocsr(), count), ours.labels]
            scores = [_explained(Z, labels) for labels in found]
            best = found[int(np.argmax(scores[:-1]))]
            totals = [np.bincount(x, layer.areas.get("population")) for x in (best, ours.labels)]
            row(
                *(name, f"{len(Z):,}", count, *(f"{score:.3f}" for score in scores)),
                *(at_least(scores[-1] - max(scores[:-1]), 0.02), took),
                " / ".join(str((each < 0.05 * each.mean()).sum()) for each in totals),
            )


def _peers(Z: Array, links: sparse.csr_matrix, count: int) -> Iterator[Array]:
    """SKATER, the best of REDCAP's linkages, and Ward."""
    lines = [f"0 {len(Z)} areas id"]
    for area, others in enumerate(np.split(links.indices, links.indptr[1:-1])):
        lines += [f"{area} {len(others)}", " ".join(map(str, others))]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "links.gal"
        path.write_text("\n".join(lines) + "\n")
        w = pygeoda.read_gal(str(path), [str(area) for area in range(len(Z))])

    def labels(method: Any, *linkage: str) -> Array:
        found = method(count, w, Z.T.tolist(), *linkage, scale_method="raw", cpu_threads=1)
        return np.unique(found["Clusters"], return_inverse=True)[1]

    yield labels(pygeoda.skater)
    yield max((labels(pygeoda.redcap, linkage) for linkage in REDCAPS), key=partial(_explained, Z))
    yield AgglomerativeClustering(count, connectivity=links).fit_predict(Z)


def _explained(Z: Array, labels: Array) -> float:
    within = sum(Z[labels == r].var(axis=0).sum() * (labels == r).sum() for r in np.unique(labels))
    return 1 - within / Z.size


def _limits() -> None:
    table(
        "Regions with limits",
        *("Layer", "Asked", "Regions", "Bound", "Totals", "Missing a limit", "Explained variance"),
    )
    cases = [(name, 20, {"balance": 5}) for name in (*LAYERS, *LARGE) if "Lyon" not in name]
    cases += [("England and Wales", 500, {"balance": 5}), ("Ohio tracts", 16, {"balance": 0.1})]
    cases += [("Ohio tracts", None, {"least": least}) for least in (500_000, 100_000, 20_000)]
    cases += [("Ohio tracts", None, {"least": 100_000, "balance": 5})]
    for name, count, limits in cases:
        layer = read(name)
        found, people = layer.regions(count, **limits), layer.areas["population"]
        bound = "" if count else int(np.minimum(people / limits["least"], 1).sum())
        row(
            *(name, ", ".join(f"{key}={value:,}" for key, value in limits.items())),
            *(found.n_regions, bound, f"{found.totals.min():,.0f} to {found.totals.max():,.0f}"),
            *(at_most(np.count_nonzero(found.misses), 0), found.explained_variance),
        )


def _against_fgwc() -> None:
    from .qgis_session import run_seconds, started, without_numba

    started()
    layer = read("US tracts")
    fields = [name for name in layer.areas if name.startswith(FIELDS)]
    with TemporaryDirectory() as folder, without_numba():
        parameters = {"INPUT": str(SHARED / f"{TRACTS}.gpkg"), "OUTPUT": f"{folder}/out.gpkg"}
        parameters |= {"FIELDS": fields, "POPULATION": "population", "CLUSTERS": 8, "BACKEND": 1}
        fgwc = run_seconds("geodemo:fgwc", parameters, 2)
        parameters |= {"DISSOLVED": f"{folder}/regions.gpkg", "REPORT": f"{folder}/report.html"}
        table(
            f"Regions of the US tracts from file to file, against fgwc with NumPy ({fgwc:.2g} s)",
            *("Asked", "Seconds", "Ratio"),
        )
        for asked in {"REGIONS": 20}, {"REGIONS": 50, "BALANCE": 5}, {"MIN_POPULATION": 100_000}:
            took = run_seconds("geodemo:regions", parameters | asked)
            row(asked, took, at_most(took / fgwc, 10))


def _growth() -> None:
    table(
        "50 balanced regions of a made-up census with 60 fields, and the 6 nearest as neighbours",
        *("Measure", "24,000", "240,000", "Ratio"),
    )
    times, peaks = [], []
    for data in map(census, (24_000, 240_000)):
        options = {"amounts": data.population, "balance": 5, "coords": data.lonlat, "lonlat": True}
        work = partial(find_regions, data.X, data.nearest(), 50, **options)
        times.append(seconds(work))
        tracemalloc.start()
        work()
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e9)
        tracemalloc.stop()
    for name, (small, large) in ("Seconds", times), ("GB", peaks):
        row(name, small, large, at_most(large / small, 13))
