"""Tables as statistics offices publish them, from pandas."""

import re

import numpy as np
import pytest
from published_cases import (
    CASES,
    FAILED_JOIN,
    NO_LINKS,
    OTHER_UNITS,
    SAME,
    SET_ASIDE,
    WARNED,
    separator,
)
from real_layers import LEICESTER, LEICESTER_VARIABLES

from geodemo_cluster import (
    FCM,
    FGWC,
    AreaClassifier,
    InputError,
    KMeans,
    Neighbourhood,
    Variable,
    evaluation,
    load_model,
    prepare_variables,
    read_table,
    save_model,
    select_variables,
    subdivide,
    weights,
)
from geodemo_cluster.data.areas import as_areas

pandas, geopandas = pytest.importorskip("pandas"), pytest.importorskip("geopandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
ABC = list("abc")
CELLS = [name for name in SAME if not name.startswith("rows_")]


def frame(name, file="dirty"):
    path = CASES / name / f"{file}.csv"
    return pandas.read_csv(path, sep=separator(path))


def places(table):
    return table[["x", "y"]].apply(pandas.to_numeric, errors="coerce").to_numpy()


def areas(name, file="dirty"):
    table = frame(name, file)
    if "wkt" in table:
        return geopandas.GeoDataFrame(table, geometry=geopandas.GeoSeries.from_wkt(table["wkt"]))
    points = [None if np.isnan(x) else f"POINT({x} {y})" for x, y in places(table)]
    return geopandas.GeoDataFrame(table, geometry=geopandas.GeoSeries.from_wkt(points), crs=32631)


def classifier(variables=ABC, **settings):
    return AreaClassifier(variables, **{"population": "pop", "n_clusters": 3} | settings)


def said(notes):
    return " ".join(note.text for note in notes if note.code.startswith("data_"))


def by_id(table, labels):
    return {(id_, label) for id_, label in zip(table["id"], labels, strict=True) if label >= 0}


@pytest.mark.parametrize("load", [frame, areas])
@pytest.mark.parametrize("name", SAME)
def test_a_classifier_gives_the_clean_result(name, load):
    dirty, clean = load(name), load(name, "clean")
    found, expected = classifier().fit(dirty), classifier().fit(clean)
    assert by_id(dirty, found.labels_) == by_id(clean, expected.labels_)
    assert found.groups_[["n_areas", "pop_total"]].equals(
        expected.groups_[["n_areas", "pop_total"]]
    )
    assert all(words in said(found.notes_) for words in SAME[name])
    assert found.classify(dirty)["status"].equals(found.result_["status"])
    if name in SET_ASIDE:
        status, count = SET_ASIDE[name]
        assert (found.result_["status"] == status).sum() == count


def test_ids_may_be_whole_numbers_or_the_index():
    table = frame("rows_split_area")
    numbered = table.assign(id=table["id"].str[1:].astype(int))
    for each in numbered, table.set_index("id"):
        assert classifier().fit(each).groups_["n_areas"].sum() == 90


def test_ties_in_a_rank_are_not_parts():
    table = frame("rows_totals", "clean")[["id", "a"]]
    table["rank"] = table["a"].rank(method="min").astype(int)
    assert table["a"].duplicated().any()
    assert classifier(["a"], population=None).fit(table).groups_["n_areas"].sum() == 90


@pytest.mark.parametrize("name", CELLS)
def test_an_estimator_gives_the_clean_result(name, tmp_path):
    def fit(table):
        w = weights.gravity(places(table), table["pop"])
        return FGWC(3).fit(table[ABC], weights=w), w

    dirty, clean = frame(name), frame(name, "clean")
    (found, w), (expected, _) = fit(dirty), fit(clean)
    np.testing.assert_allclose(found.memberships_[-90:], expected.memberships_, atol=1e-9)
    assert name == "code_in_population" or all(words in said(found.notes_) for words in SAME[name])
    save_model(found, tmp_path / "model.json")
    for X in dirty[ABC], dirty[ABC].to_numpy():
        labels = load_model(tmp_path / "model.json").predict(X, weights=w)
        np.testing.assert_array_equal(labels, found.labels_)


@pytest.mark.parametrize("name", ["code_two_kinds", "text_decimal_comma", "text_markers"])
def test_the_other_functions_read_cells(name):
    def results(table):
        X, truth = table[ABC], table["truth"].to_numpy()
        return [
            prepare_variables(X, scaling="zscore").values,
            select_variables(X).correlations,
            subdivide(KMeans(2), X, truth).labels,
            evaluation.assess(FCM(3).fit(X), X)["explained_variance"],
            evaluation.Ground.of(X).X,
            evaluation.profile_outcome(truth - 1, table["a"], table["pop"]).rates,
        ]

    for pair in zip(results(frame(name)), results(frame(name, "clean")), strict=True):
        np.testing.assert_allclose(*pair)
    X = frame(name)[ABC]
    for found in prepare_variables(X), select_variables(X), subdivide(KMeans(2), X, [1] * 90):
        assert SAME[name][0] in said(found.notes)


@pytest.mark.parametrize("name", WARNED)
def test_a_case_gets_its_warning(name):
    more, words = WARNED[name]
    table = frame(name)
    assert words in said(classifier(ABC + more).fit(table).notes_)
    assert words in said(FCM(3).fit(table[ABC + more], population=table["pop"]).notes_)


def test_a_code_does_not_become_a_rate():
    tables = frame("code_through_prepare"), frame("code_through_prepare", "clean")
    rates = [Variable(name, denominator="pop") for name in ABC]
    dirty, clean = (classifier(rates).fit(table) for table in tables)
    assert dirty.result_.equals(clean.result_) and "look like counts" not in said(dirty.notes_)
    dirty, clean = (prepare_variables(table[ABC], table["pop"]) for table in tables)
    np.testing.assert_array_equal(dirty.values, clean.values)
    assert "-99997" in said(dirty.notes) and "look like counts" not in said(dirty.notes)


def test_refusals():
    with pytest.raises(InputError, match=OTHER_UNITS):
        classifier().fit(frame("model_other_units", "clean")).predict(frame("model_other_units"))
    for model in classifier(population=None), FCM(3):
        with pytest.raises(InputError, match=FAILED_JOIN):
            model.fit(frame("join_all_null")[ABC])
    apart = areas("geo_no_neighbours")
    with pytest.raises(InputError, match=NO_LINKS):
        classifier(neighbourhood="queen").fit(apart)
    with pytest.raises(InputError, match=NO_LINKS):
        FGWC(3).fit(apart[ABC], weights=weights.contiguity(apart))
    with pytest.raises(InputError, match="'pop' is zero or NULL in every area"):
        classifier(method=FGWC()).fit(apart.assign(pop=np.nan))


def test_the_default_variables_include_numbers_that_markers_made_text():
    table = frame("text_flags")[["id", "pop", *ABC]].assign(district="007")
    assert any(table[name].dtype.kind == "O" for name in ABC)
    found = classifier(None, population="POP").fit(table)
    assert [variable.name for variable in found.variables_] == ABC
    assert (found.labels_ == classifier().fit(table).labels_).all()


def test_missing_values_are_named_when_a_level_is_added():
    table = frame("code_only_warned")
    found = classifier(subgroups=[2]).build_below(as_areas(table), "truth", None)
    assert "Missing in 'a' (6)" in said(found.scheme.notes)


def test_semicolons_in_names():
    names = [f"Share {name}; unit: persons" for name in ABC]
    dirty = classifier(names, population=None).fit(frame("names_semicolon"))
    clean = classifier(population=None).fit(frame("names_semicolon", "clean"))
    np.testing.assert_array_equal(dirty.labels_, clean.labels_)


def test_tables_of_distances():
    def fit(name, file):
        model = classifier(neighbourhood=Neighbourhood("table", id_field="id"))
        return model.fit(areas(name, file), distances=frame(name, f"{file}_distances"))

    clean = fit("geo_matrix_v_header", "clean")
    assert fit("geo_matrix_v_header", "dirty").result_.equals(clean.result_)
    assert "contradicts" not in said(clean.notes_)
    named = re.findall(r"'(\d+)'", said(fit("geo_matrix_shifted", "dirty").notes_))
    assert len(named) >= 6 and all(31 <= int(id_) <= 75 for id_ in named)


def test_a_value_that_is_real_stays_so_in_a_saved_estimator(tmp_path):
    X = frame("code_only_warned")[ABC]
    table = read_table(X, real_values="-999")
    model = KMeans(3).fit(table)
    assert model.centers_[:, 0].min() == pytest.approx(-999) and not model.notes_
    assert prepare_variables(table).values.min() == -999
    save_model(model, tmp_path / "model.json")
    np.testing.assert_array_equal(load_model(tmp_path / "model.json").predict(X), model.labels_)


def test_two_areas_make_no_code_of_a_fitted_value():
    table = pandas.DataFrame({"rent": [100.0, 120, 400, 999, 1100, 1300]})
    for model in KMeans(2).fit(table), AreaClassifier(n_clusters=2).fit(table):
        assert list(model.predict(table.iloc[[0, 3]])) == list(model.labels_[[0, 3]])


def test_a_fitted_area_that_is_the_sum_of_a_few_others_keeps_its_label():
    table = frame("rows_totals", "clean")
    few = table.iloc[:9].copy()
    few.loc[8, ["pop", *ABC]] = [
        table["pop"][:8].sum(),
        *np.average(table[ABC][:8], 0, table["pop"][:8]),
    ]
    assert classifier().fit(few).labels_[8] == -1
    whole = classifier(method=KMeans()).fit(pandas.concat([few, table[9:]]))
    np.testing.assert_array_equal(whole.predict(few), whole.labels_[:9])
    assert whole.labels_.min() == 0


def test_any_subset_of_raw_areas_keeps_its_labels():
    table, rng = geopandas.read_file(LEICESTER, ignore_geometry=True), np.random.default_rng(0)
    fitted = AreaClassifier(LEICESTER_VARIABLES, population="population", n_clusters=5).fit(table)
    assert fitted.labels_.min() == 0 and not any(note.warning for note in fitted.notes_)
    for size in [1, 2, 3, 8, 9, 12, 40] * 3:
        rows = rng.choice(len(table), size, replace=False)
        np.testing.assert_array_equal(fitted.predict(table.iloc[rows]), fitted.labels_[rows])
