"""The script that a data scientist would write in place of Assemble and Build."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from .timing import peak_gigabytes, seconds

SPLITS = {"cluster": 8, "level2": 3, "level3": 2}


def measured(folder: Path) -> tuple[float, float]:
    """The script's seconds, and the peak GB of this process."""
    (folder / "script.gpkg").unlink(missing_ok=True)
    return seconds(lambda: classify(folder)), peak_gigabytes()


def classify(folder: Path) -> None:
    """Join the tables to the boundaries, cluster within clusters, and write a GeoPackage.

    It takes the variables that Assemble chose, and reads and writes through Arrow for speed.
    """
    areas = geopandas.read_file(folder / "boundaries.shp", use_arrow=True)
    tables = [
        pd.read_csv(path, index_col="geography code").drop(columns=["date", "geography"])
        for path in sorted((folder / "tables").glob("*.csv"))
    ]
    areas = areas.join(pd.concat(tables, axis=1), on="OA11CD", how="inner").copy()
    variables = pd.read_csv(folder / "variables.csv", keep_default_na=False)
    pairs = zip(
        *(variables[key].str.strip('"') for key in ("numerator", "denominator")), strict=True
    )
    X = np.column_stack([areas[part] / (areas[base] if base else 1) for part, base in pairs])
    X = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))
    labels = np.zeros(len(X), int)
    for field, count in SPLITS.items():
        parents, labels = labels, count * labels
        for rows in (parents == parent for parent in np.unique(parents)):
            labels[rows] += KMeans(count, n_init=10, random_state=0).fit_predict(X[rows])
        areas[field] = labels
    areas.to_file(folder / "script.gpkg", use_arrow=True)
