"""The web map as an output of Publish."""

from pathlib import Path

import numpy as np
import pytest
from geodemo.geodemo_cluster.report import web_map
from geodemo.processing_provider.resources import ICON
from helpers import box, column, grid, make_layer, on_grid, run
from qgis.core import QgsProcessingException
from web_content import content_of, vertices_of

OTHERS = dict.fromkeys(["REPORT", "WORKBOOK", "PDF"])


def built(layer, **more):
    return run("classify", on_grid(layer) | {"METHOD": 0, "REPORT": None} | more).layer


def test_it_shows_the_layers_groups_as_edited_and_on_wgs84(tmp_path):
    columns, _ = grid()
    shapes = [box(400_000 + 100 * (k // 8), 300_000 + 100 * (k % 8), 100) for k in range(64)]
    layer = built(make_layer(columns, shapes, "EPSG:27700"))
    first, at = next(layer.getFeatures()), layer.fields().indexOf("cluster")
    layer.dataProvider().changeAttributeValues({first.id(): {at: first["cluster"] % 3 + 1}})
    outcome = run(
        "publish", OTHERS, INPUT=layer, FOLDER=str(tmp_path), TITLE="Our towns", LOGO=str(ICON)
    )
    assert outcome["WEB_MAP"] == str(tmp_path / "classification.webmap.html")
    content = content_of(page := Path(outcome["WEB_MAP"]).read_text("utf-8"))
    assert (content["numbers"]["level1"] + 1).tolist() == column(layer, "cluster")
    highest = np.array(column(outcome.layer, "u_max"))
    assert content["numbers"]["membership"] == pytest.approx(100 * highest, abs=0.501)
    assert "<title>Our towns</title>" in page and 'alt="Logo"' in page
    # On the layer's own datum, this corner is at exactly 2° west.
    assert np.min(vertices_of(content), axis=0) == pytest.approx([-2.00143, 52.59780], abs=5e-5)


@pytest.mark.parametrize("lacks", ["Leaflet", "shapes"])
def test_the_other_outputs_are_made_where_it_cannot_be(lacks, tmp_path, monkeypatch):
    columns, shapes = grid()
    layer = built(make_layer(columns, shapes if lacks == "Leaflet" else None), METHOD=19)
    if lacks == "Leaflet":
        monkeypatch.setattr(web_map, "LIBRARY", tmp_path)
    outcome = run("publish", OTHERS, INPUT=layer, FOLDER=str(tmp_path), WORKBOOK="")
    assert lacks in outcome.log.text and "WEB_MAP" not in outcome.results
    assert [file.name for file in tmp_path.iterdir()] == ["classification.xlsx"]
    with pytest.raises(QgsProcessingException, match=lacks):
        run("publish", OTHERS, INPUT=layer, WEB_MAP=str(tmp_path / "map.html"))
