"""Tables of variables and centres as people type them, and the edges of `AreaClassifier`."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from geodemo_cluster import FGWC, AreaClassifier, InputError, KMeans, Variable, save_model
from geodemo_cluster.data.variable_table import as_variables

pd = pytest.importorskip("pandas")
RNG = np.random.default_rng(0)
AREAS = pd.DataFrame({"flats": RNG.uniform(0, 90, 60), "rented": RNG.uniform(0, 90, 60)})
ROW = {"name": "flats", "numerator": "u089"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Denominater", "denominator"),
        ("base", "denominator"),
        ("weights", "weight"),
        ("transformation", "transform"),
        ("in name", "in_names"),
    ],
)
def test_a_misspelt_heading_is_not_passed_over(typed, meant):
    for row in (ROW | {typed: "2"}, ROW | {typed: "2", meant: ""}):
        with pytest.raises(InputError, match=f"nothing under '{meant}'"):
            as_variables(pd.DataFrame([row]))


def test_columns_of_the_users_own_are_ignored():
    clean = ROW | {"denominator": "homes"}
    own = {"notes": "x", "source": "KS401", "base": "All homes", "weights": "", "description": "y"}
    assert as_variables([clean | own]) == as_variables([clean])


def test_a_variable_that_only_describes_stays_out_of_the_names():
    variables = ["flats", Variable("twin", "Twin", weight=0)]
    found = AreaClassifier(variables, n_clusters=2, subgroups=2).fit(AREAS.assign(twin=AREAS.flats))
    assert found.groups_.name.str.contains("flats").all()
    assert not found.groups_.name.str.contains("Twin").any()


def test_a_cluster_under_the_least_size_is_named():
    areas = AREAS.copy()
    areas.iloc[:2] += 400
    settings = {"n_clusters": 2, "subgroups": 2, "method": KMeans(), "every_row": True}
    for least, expected in ((5, 1), (2, 0)):
        notes = AreaClassifier(least_size=least, **settings).fit(areas).notes_
        small = [note.text for note in notes if note.code == "small_clusters"]
        assert len(small) == expected and all("2 (2 areas)" in text for text in small)


def test_centres_in_z_scores_do_not_pass_for_real_units():
    centres = pd.DataFrame({"flats": [-0.5, -0.5, 2], "rented": [-0.5, 2, 0]})
    with pytest.raises(InputError, match="negative in 'flats' and 'rented'"):
        AreaClassifier(centres=centres).fit(AREAS)
    assert AreaClassifier(centres=centres, centre_units="scaled").fit(AREAS).n_clusters_ == 3


def test_the_methods_parameters_are_nested_as_in_scikit_learn():
    method = FGWC(alpha=0.6)
    classifier = AreaClassifier(method=method)
    assert classifier.get_params()["method__alpha"] == 0.6
    assert "method__alpha" not in classifier.get_params(deep=False)
    assert classifier.clone(method__alpha=0.9).method.alpha == 0.9 and method.alpha == 0.6
    assert repr(classifier) == "AreaClassifier(method=FGWC(alpha=0.6))"
    assert AreaClassifier().set_params(method__n_init=3, method=KMeans()).method.n_init == 3
    with pytest.raises(InputError, match="give an estimator as method"):
        AreaClassifier().set_params(method__alpha=0.9)
    with pytest.raises(InputError, match="FGWC has no parameter 'beta'"):
        classifier.set_params(method__beta=1)


@pytest.mark.parametrize("name", ["absent/model.json", "folder", "file/model.json"])
def test_a_failed_save_names_the_file_and_leaves_nothing(name, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    classifier = AreaClassifier(n_clusters=2).fit(AREAS)
    for save in (classifier.save, lambda path: save_model(KMeans(2).fit(AREAS), path)):
        with pytest.raises(InputError, match="Could not save the model as") as caught:
            save(tmp_path / name)
        assert isinstance(caught.value, OSError) and str(tmp_path / name) in str(caught.value)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder"]


def test_a_layer_is_not_called_a_damaged_model(tmp_path):
    with closing(sqlite3.connect(tmp_path / "groups.gpkg")) as database:
        database.execute("CREATE TABLE groups (cluster)")
    with pytest.raises(InputError, match="is a layer"):
        AreaClassifier.load(tmp_path / "groups.gpkg")
