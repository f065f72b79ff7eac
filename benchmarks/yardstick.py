"""The script that a data scientist would write in place of Assemble and Build."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

SPLITS = {"cluster": 8, "level2": 3, "level3": 2}


def classify(folder: Path, variables: list[tuple[str, str | None]]) -> None:
    """Join the tables to the boundaries, cluster within clusters, and write a GeoPackage.

    `variables` are the headers of each numerator and its denominator.
    """
    areas = geopandas.read_file(folder / "boundaries.shp")
    tables = [
        pd.read_csv(path, index_col="geography code").drop(columns=["date", "geography"])
        for path in sorted((folder / "tables").glob("*.csv"))
    ]
    areas = areas.join(pd.concat(tables, axis=1), on="OA11CD", how="inner")
    X = np.column_stack([areas[top] / areas[base] if base else areas[top] for top, base in variables])
    X = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))
    labels = np.zeros(len(X), int)
    for field, count in SPLITS.items():
        parents, labels = labels, count * labels
        for rows in (parents == parent for parent in np.unique(parents)):
            labels[rows] += KMeans(count, n_init=10, random_state=0).fit_predict(X[rows])
        areas[field] = labels
    areas.to_file(folder / "script.gpkg")
