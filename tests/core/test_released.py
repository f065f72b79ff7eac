"""What the user docs of each release showed, and the models that it wrote, keep working."""

import inspect
import json
import shutil
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from real_layers import ROOT

from geodemo_cluster import AreaClassifier

geopandas = pytest.importorskip("geopandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
RELEASED = Path(__file__).parent / "fixtures" / "released"
MODELS = [*map(json.loads, (RELEASED / "0988401_models.jsonl").read_text("utf-8").splitlines())]
# Each release's pages, with something that their examples must leave true.
EXAMPLES = {
    "099a308_readme": "set(model.labels_) == set(range(5))",
    "099a308_python": "nested.codes[:3] == ['1a', '1b', '2a']",
    "0988401_readme": "set(result.cl_name[result.cluster == 1]) == {'Our first cluster'}",
    "0988401_python 0988401_publishing": "'Leicester in 2011' in page and 'Terraces' in page",
    "0988401_regions": "len(territories) == 8",
    "0988401_uses": "market.table().actual.sum() == len(customers)",
    "0988401_your_data": "table.values[0, 0] == 1250.5",
}


@pytest.mark.parametrize("pages", EXAMPLES)
def test_the_examples_still_work(pages, monkeypatch, tmp_path):
    shutil.copytree(ROOT / "resources", tmp_path / "resources", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in pages.split():
        exec((RELEASED / f"{page}.txt").read_text("utf-8"), names)
    assert eval(EXAMPLES[pages], names)


def test_every_documented_name_keeps_its_place_and_its_parameters():
    for path, parameters in json.loads((RELEASED / "0988401_names.json").read_text()).items():
        module, name = path.split(":")
        owner = import_module("geodemo_cluster")
        if "." in module or module == "report":
            owner, module = import_module(f"geodemo_cluster.{module}"), ""
        found = reduce(getattr, filter(None, [module, *name.split(".")]), owner)
        if parameters:
            now = [
                each for each in inspect.signature(found).parameters if each in parameters.split()
            ]
            assert now == parameters.split(), path


@pytest.mark.parametrize("stored", MODELS, ids=lambda stored: stored["method"])
def test_a_model_gives_the_same_groups_and_is_saved_again_whole(stored, tmp_path):
    (path := tmp_path / "model.json").write_text(json.dumps(stored["model"]))
    model = AreaClassifier.load(path)
    result = model.classify(
        geopandas.read_file(ROOT / "resources/sample/georgia_counties_1990.gpkg")
    )
    lowest = result["level3" if "level3" in result else "cluster"]
    assert list(map(str, lowest)) == stored["groups"].split()
    model.save(path)
    assert_holds(json.loads(path.read_text("utf-8")), stored["model"])


def assert_holds(found, expected, where="model"):
    """Later releases may add keys, and write their own versions."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"version", "made_by"}:
            assert_holds(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        for k, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{k}]")
    else:
        assert found == pytest.approx(expected), where
