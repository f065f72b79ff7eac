import pytest
from geodemo.processing_provider.styling.description import Description
from helpers import ON_GEORGIA, RATES, column, make_layer, run
from qgis.core import QgsProcessingOutputLayerDefinition, QgsVectorLayer

INPUTS = ON_GEORGIA | {"FIELDS": RATES[:5]}


@pytest.mark.parametrize("target", ["TEMPORARY_OUTPUT", "result.shp"])
def test_prepare_choose_cluster_and_profile(target, tmp_path):
    target = target if target.isupper() else str(tmp_path / target)
    outputs = {
        "clusters": target,
        "profile": "TEMPORARY_OUTPUT",
        "report": str(tmp_path / "r.html"),
    }
    outcome = run("Prepare, choose, cluster and profile", INPUTS | outputs, OUTCOMES=["PctBlack"])
    layer = outcome.open("clusters")
    count = len(layer.renderer().categories())
    assert f"Recommended number of clusters: {count}" in outcome.log.text
    assert Description.from_layer(layer).variables == RATES[:5]
    assert (
        sum(outcome.column("n_areas", "profile")) == 159
        and outcome.open("profile").featureCount() == count
    )


def test_select_kfgc_and_subdivide():
    outcome = run(
        "Select variables, KFGC and subdivide",
        INPUTS,
        GROUPS=3,
        SUBGROUPS=2,
        clusters="TEMPORARY_OUTPUT",
    )
    renderer = outcome.open("clusters").renderer()
    assert [category.value() for category in renderer.categories()] == [
        "1a",
        "1b",
        "2a",
        "2b",
        "3a",
        "3b",
    ]
    assert renderer.classAttribute() == "cluster_b"


def test_from_customers_to_opportunities(tmp_path):
    codes = [code for code in column(QgsVectorLayer(INPUTS["INPUT"]), "id")[:40] for _ in "ab"]
    given = {"CUSTOMERS": make_layer({"code": codes}), "CUSTOMER_AREA": "code", "ID_FIELD": "id"}
    outputs = dict.fromkeys(["clusters", "market", "report"], "TEMPORARY_OUTPUT")
    outputs["opportunities"] = str(tmp_path / "opportunities.gpkg")
    outcome = run("From customers to opportunities", INPUTS | given | outputs)
    assert outcome.column("actual", "opportunities") == [2] * 40 + [0] * 119
    assert sum(outcome.column("base", "market")) == sum(outcome.column("TotPop90", "clusters"))
    assert "High demand" in outcome.open("opportunities").renderer().dump()


def test_blank_outputs_of_a_batch_row_are_skipped():
    blank = dict.fromkeys(["CENTERS", "REPORT", "MODEL"], QgsProcessingOutputLayerDefinition(""))
    assert not blank.keys() & run("fgwc", ON_GEORGIA | blank).results.keys()
