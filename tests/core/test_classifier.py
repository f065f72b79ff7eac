"""The whole job in Python, from raw counts, against plain pandas and scikit-learn."""

import json

import numpy as np
import pytest
from real_layers import LEICESTER, LEICESTER_VARIABLES, ROOT
from samples import ESTIMATORS

import geodemo_cluster as core
from geodemo_cluster import (
    FCM,
    FGWC,
    AreaClassifier,
    Context,
    InputError,
    KMeans,
    Neighbourhood,
    Variable,
)

geopandas = pytest.importorskip("geopandas")
pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
AREAS, TABLE = geopandas.read_file(LEICESTER), pd.read_csv(LEICESTER_VARIABLES)
GEORGIA = geopandas.read_file(ROOT / "resources/sample/georgia_counties_1990.gpkg")
RATES = ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"]
LEVELS = ["cluster", "level2", "level3"]


def rates(areas):
    return pd.DataFrame(
        {
            row.name: areas.eval(row.numerator)
            * (1 if pd.isna(row.denominator) else 100 / areas[row.denominator])
            for row in TABLE.itertuples()
        }
    )


def on_leicester(**settings):
    settings = {"population": "population", "n_clusters": 8, "preset": "uk"} | settings
    return AreaClassifier(TABLE, **settings).fit(AREAS)


def on_georgia(variables=RATES, **settings):
    return AreaClassifier(variables, **{"n_clusters": 4} | settings).fit(GEORGIA)


@pytest.fixture(scope="module")
def nested():
    return on_leicester(subgroups=[3, 2], method=KMeans())


def test_centres_are_summed_numerators_over_summed_denominators(nested):
    result, groups = nested.result_, nested.groups_
    for level in LEVELS:
        sums = AREAS.select_dtypes("number").groupby(result[level]).sum()
        expected = rates(sums)
        for name in ("density", "sir"):
            weighed = rates(AREAS)[name] * AREAS.population
            expected[name] = weighed.groupby(result[level]).sum() / sums.population
        found = groups.loc[list(expected.index), expected.columns]
        np.testing.assert_allclose(found, expected, atol=1e-9)
        assert list(groups.n_areas[list(sums.index)]) == list(result.groupby(level).size())


def test_every_level_is_k_means_on_one_scale(nested):
    X, result = np.arcsinh(rates(AREAS)), nested.result_
    X = (X - X.min()) / (X.max() - X.min())
    for parent, level in zip([None, *LEVELS], LEVELS, strict=False):
        for _, inside in X.groupby(result[parent] if parent else np.zeros(len(X))):
            centres = inside.groupby(result[level]).mean()
            apart = ((inside.to_numpy()[:, None] - centres.to_numpy()) ** 2).sum(axis=2)
            assert list(centres.index[apart.argmin(axis=1)]) == list(result[level][inside.index])
    assert nested.groups_.n_areas.min() >= 5


def test_any_subset_of_the_raw_counts_keeps_its_labels_and_names(nested, tmp_path):
    nested.save(tmp_path / "model.json")
    loaded, rng = AreaClassifier.load(tmp_path / "model.json"), np.random.default_rng(0)
    subsets = [AREAS.sample(size, random_state=size) for size in (1, 2, 6, 242)]
    subsets += [AREAS.nsmallest(30, f) for f in rng.choice(AREAS.filter(regex=r"^u\d").columns, 8)]
    for subset in subsets:
        found = loaded.classify(pd.DataFrame(subset.drop(columns="geometry")))
        pd.testing.assert_frame_equal(found, nested.result_.loc[subset.index], check_dtype=False)


@pytest.mark.parametrize("method", ESTIMATORS, ids=lambda method: method.__name__)
def test_a_saved_classification_repeats_every_level(method, tmp_path):
    fitted = on_georgia(method=method(), population="TotPop90", n_clusters=3, subgroups=[2, 2])
    fitted.save(tmp_path / "model.json")
    shuffled = GEORGIA.sample(frac=1, random_state=0)
    found = AreaClassifier.load(tmp_path / "model.json").classify(shuffled).sort_index()
    assert list(found.columns) == list(fitted.result_.columns)
    pd.testing.assert_frame_equal(found[[*LEVELS, "status"]], fitted.result_[[*LEVELS, "status"]])


def test_plain_fields_give_the_estimators_own_result():
    w = core.weights.gravity(GEORGIA, GEORGIA.TotPop90)
    expected = FGWC(4).fit(GEORGIA[RATES], weights=w)
    found = on_georgia(method=FGWC(), population="TotPop90")
    np.testing.assert_allclose(found.predict_proba(GEORGIA), expected.memberships_, atol=1e-12)
    assert list(found.labels_) == list(expected.labels_) == list(found.result_.cluster - 1)


def test_a_weight_of_two_is_a_variable_listed_twice_and_zero_only_describes():
    weighed = [Variable("PctPov", weight=2), *RATES[:3], Variable("PctBlack", weight=0)]
    twice = [Variable("again", numerator="PctPov"), "PctPov", *RATES[:3]]
    found, expected = (
        on_georgia(v, method=FCM(fuzzifier=1.4), subgroups=2) for v in (weighed, twice)
    )
    assert list(found.result_.level2) == list(expected.result_.level2)
    assert found.groups_.PctBlack.notna().all()
    assert list(found.predict(GEORGIA.drop(columns="PctBlack"))) == list(found.labels_)


def test_parents_get_their_own_numbers_and_a_least_size():
    found = on_georgia(n_clusters="auto", subgroups=[[3, 1, 2]], least_size=1).groups_
    assert list(found.index) == [1, 2, 3, "1a", "1b", "1c", "2a", "3a", "3b"]
    assert found.name["2a"] == found.name[2]
    limited = on_georgia(subgroups="6;2", least_size=12)
    lower = limited.groups_.query("level > 1")
    assert lower[lower.parent.duplicated(keep=False)].n_areas.min() >= 12
    assert any(note.code == "fewer_subgroups" for note in limited.notes_)


def test_the_recommended_number_is_the_default():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 4)) + 9 * np.eye(4)[np.arange(300) % 4])
    found = AreaClassifier().fit(frame)
    assert found.n_clusters_ == 4 and not any(note.warning for note in found.notes_)


def test_names_descriptions_and_colours_travel_with_the_model(tmp_path):
    fitted = on_georgia(subgroups=2)
    fitted.rename({1: "Leafy", "3b": "東京"}, descriptions={1: "Trees"}, colours={1: "#FF0000"})
    fitted.save(tmp_path / "model.json")
    loaded = AreaClassifier.load(tmp_path / "model.json")
    for result in (fitted.result_, loaded.classify(GEORGIA)):
        assert set(result.cl_name[result.cluster == 1]) == {"Leafy"}
        assert set(result.l2_name[result.level2 == "3b"]) == {"東京"}
    assert loaded.groups_.description[1] == "Trees"
    red, green, blue = bytes.fromhex(loaded.groups_.colour["1a"][1:])
    assert loaded.groups_.colour[1] == "#ff0000" and red > 2 * max(green, blue)
    with pytest.raises(InputError, match="no cluster 9"):
        fitted.rename({9: "x"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame / 100, "fractions.*'PctRural'"),
        (lambda frame: frame.assign(PctPov=frame.PctPov / 100), "fractions.*'PctPov'"),
        (lambda frame: frame.mul(GEORGIA.TotPop90 / 100, axis=0).round(), "counts.*'PctRural'"),
        (lambda frame: frame.assign(PctEld=frame.PctEld * 1000), "'PctEld'"),
    ],
)
def test_other_units_are_refused(change, message):
    fitted = on_georgia(method=FCM())
    with pytest.raises(InputError, match=message):
        fitted.classify(change(GEORGIA[RATES]))
    assert len(fitted.classify(change(GEORGIA[RATES]), check_units=False)) == 159


def test_rates_in_place_of_counts_are_refused_but_estimated_counts_are_not(nested):
    for scale in (1, 100):
        with pytest.raises(InputError, match=r"rates, where the model had counts: 'age_0_4'"):
            nested.classify(AREAS.assign(u007=scale * AREAS.u007 / AREAS.population))
    counts = AREAS.select_dtypes("number").drop(columns=["u006", "u104"])
    estimated = nested.classify(AREAS.assign(**(counts * 1.013)))
    assert list(estimated.level3) == list(nested.result_.level3)


def test_fitted_areas_and_a_later_year_never_pass_for_other_units():
    fitted, rng = on_georgia(method=FCM()), np.random.default_rng(0)
    assert set(status := fitted.result_.status) == {"ok", "poor fit"}
    for field in RATES:
        for size in (1, 4, 9, 25):
            for subset in (GEORGIA.nsmallest(size, field), GEORGIA.nlargest(size, field)):
                assert list(fitted.classify(subset).status) == list(status[subset.index])
    later = GEORGIA[RATES] * rng.uniform(0.7, 1.5, 6) * rng.lognormal(0, 0.1, (159, 6))
    low, high = GEORGIA[RATES].min(), GEORGIA[RATES].max()
    outside = (abs(later - (low + high) / 2) > 0.51 * (high - low)).any(axis=1)
    assert list(fitted.classify(later).status == "outside range") == list(outside)
    assert 0 < outside.sum() < 159


@pytest.mark.parametrize("units", ["real", "scaled"])
def test_published_centres_become_a_model(units, nested):
    X = np.arcsinh(rates(AREAS))
    centres = pd.concat([X.groupby(nested.result_[level]).mean() for level in LEVELS])
    centres = np.sinh(centres) if units == "real" else (centres - X.min()) / (X.max() - X.min())
    table = centres.assign(cluster=centres.index, name=[f"Kind {code}" for code in centres.index])
    found = on_leicester(centres=table.iloc[::-1], centre_units=units).result_
    pd.testing.assert_frame_equal(found[LEVELS], nested.result_[LEVELS])
    assert list(found.l3_name) == list("Kind " + found.level3)
    with pytest.raises(InputError, match="real or in scaled"):
        on_leicester(centres=table, centre_units={"real": "scaled", "scaled": "real"}[units])


def test_context_neighbourhood_and_flows_are_kept(tmp_path):
    areas = GEORGIA.set_index("id")
    flows = pd.DataFrame({"origin": areas.index[:99], "destination": areas.index[60:], "n": 50})
    fitted = AreaClassifier(
        RATES,
        n_clusters=3,
        method=FGWC(),
        neighbourhood=Neighbourhood("nearest", 4),
        context=Context([("high", "PctPov")]),
    ).fit(areas, flows=flows)
    moves, _ = core.weights.flow_matrix(list(areas.index), flows.origin, flows.destination, flows.n)
    w = core.weights.with_interaction(core.weights.nearest(areas, 4), migration=moves)
    expected = FGWC(3).fit(areas[RATES], weights=w, context=core.contexts.high(areas.PctPov))
    fitted.save(tmp_path / "model.json")
    loaded = AreaClassifier.load(tmp_path / "model.json")
    assert list(loaded.predict(areas, flows=flows)) == list(expected.labels_)
    with pytest.raises(InputError, match="flows="):
        loaded.classify(areas)


def test_weights_that_cannot_be_rebuilt_are_asked_for():
    w = core.weights.from_sparse(np.roll(np.eye(159), 1, axis=1))
    fitted = AreaClassifier(RATES, n_clusters=3).fit(GEORGIA, weights=w)
    assert list(fitted.predict(GEORGIA, weights=w)) == list(fitted.labels_)
    with pytest.raises(InputError, match="pass weights="):
        fitted.predict(GEORGIA)


def test_formulas_with_odd_names_and_a_share_above_100():
    frame = pd.DataFrame({"65+": [1, 2, 30, 40], 'a "b"-c': [1, 1, 2, 2], "all": [20, 20, 30, 30]})
    table = {
        "Name ": ["old", "rest", None],
        "numerator": ["65+", 'ALL - "65+"+"a ""b""-c"', None],
        "denominator": ["all", " all ", None],
    }
    found = AreaClassifier(table, n_clusters=2).fit(frame)
    assert sorted(found.groups_.rest) == pytest.approx([100 * -6 / 60, 100 * 39 / 40])
    (note,) = [note for note in found.notes_ if note.warning]
    assert "'old' (100 × \"65+\" / all) in 1 area, up to 133% in row 3" in note.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variables": ["PctPov", "pctpov"]}, "named once"),
        ({"variables": [{"name": "x", "numerator": "__import__('os')"}]}, "no field"),
        ({"variables": [{"name": "x", "numerator": "PctPov + "}]}, "Cannot read"),
        ({"variables": [{"field": "x"}]}, "column 'name'"),
        ({"variables": [{"name": "PctPov", "in_names": "maybe"}]}, "yes or no"),
        ({"variables": [{"name": "PctPov", "weight": -1}]}, "weight of 'PctPov'"),
        ({"subgroups": [2, 2, 2]}, "at most 3 levels"),
        ({"subgroups": [[2, 2]]}, r"each of the 4 parents \(1, 2, 3 and 4\)"),
        ({"subgroups": 27}, "at most 26"),
        ({"preset": "us"}, "preset"),
        ({"method": "kmeans"}, "an estimator"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        on_georgia(**settings)


@pytest.mark.parametrize("separator", ",;\t")
def test_the_variable_table_as_a_spreadsheet_saves_it(separator, tmp_path, nested):
    TABLE.to_csv(tmp_path / "table.csv", sep=separator, index=False, encoding="utf-8-sig")
    assert core.data.as_variables(tmp_path / "table.csv") == core.data.as_variables(TABLE)


def test_it_follows_scikit_learns_conventions():
    base, exceptions = (pytest.importorskip(f"sklearn.{name}") for name in ("base", "exceptions"))
    fitted = on_georgia(method=KMeans(), subgroups=[2])
    with pytest.raises(exceptions.NotFittedError):
        base.clone(fitted).predict(GEORGIA)
    assert list(base.clone(fitted).fit_predict(GEORGIA)) == list(fitted.labels_)
    assert repr(fitted).endswith("n_clusters=4, subgroups=[2], method=KMeans())")


def test_fuzzed_files_classify_or_are_refused(tmp_path):
    from test_model_file import slots

    variables = [Variable("poor", "Poor", "PctPov", "PctPov + PctEld", "ihs", 2), "PctBach"]
    on_georgia(variables, n_clusters=2, subgroups=2).save(path := tmp_path / "model.json")
    text, rng, refused = path.read_text("utf-8"), np.random.default_rng(0), 0
    odd = [None, -1, 0, 10**400, 1e308, float("nan"), "x", "", [], [[]], [1, 2], {}, {"m": 1}, True]
    for _ in range(400):
        stored = json.loads(text)
        node, key = (found := list(slots(stored)))[rng.integers(len(found))]
        node[key] = odd[rng.integers(len(odd))]
        if rng.random() < 0.2:
            del node[key]
        path.write_text(json.dumps(stored))
        try:
            result = AreaClassifier.load(path).classify(GEORGIA[:20])
        except InputError:
            refused += 1
        else:
            assert np.isfinite(result.u_max).all()
    assert 100 < refused < 400


def test_the_bands_of_one_variable_are_named_by_rank():
    found = on_georgia(["PctBach"], n_clusters=5, subgroups=[2], least_size=1, method=KMeans())
    groups = found.groups_.sort_values("PctBach", ascending=False)
    ranks = "Highest", "2nd highest", "Middle", "2nd lowest", "Lowest"
    assert list(groups[groups.parent == ""].name) == [f"{rank} in PctBach" for rank in ranks]
    assert list(groups[groups.parent == "1"].name) == [
        f"{rank} in PctBach within 1" for rank in ("Highest", "Lowest")
    ]


def test_a_loaded_classifier_fits_again_with_its_least_size(tmp_path):
    first = on_georgia(subgroups=[4], least_size=15, method=KMeans())
    core.save_model(first, tmp_path / "model.json", np.array(list("abcd")))
    again = AreaClassifier.load(tmp_path / "model.json").fit(GEORGIA)
    assert again.result_.level2.equals(first.result_.level2)


def test_absent_fields_are_named_as_they_were_typed():
    with pytest.raises(InputError, match="no field 'rich and old' or 'young'"):
        on_georgia(["rich and old", "young"])


def test_the_id_field_of_a_table_of_flows_is_found_like_any_other():
    areas = GEORGIA.assign(code=range(500, 659))
    flows = pd.DataFrame({"origin": [500], "destination": [501], "value": [9]})

    def fit(field):
        links = Neighbourhood(id_field=field)
        found = AreaClassifier(RATES, n_clusters=3, method=FGWC(), neighbourhood=links)
        return found.fit(areas, flows=flows).labels_

    assert (fit("CODE") == fit("code")).all()
    with pytest.raises(InputError, match="There is no field 'cod'"):
        fit("cod")


def test_the_decimal_mark_also_settles_a_table_of_centres():
    areas, centres = {"x": [1.0, 2.0, 8.0, 9.0]}, {"x": ["1,500", "8,500"]}
    found = AreaClassifier(["x"], centres=centres, decimal_mark=",").fit(areas)
    assert found.labels_.tolist() == [0, 0, 1, 1]


def test_a_context_prints_before_it_is_fitted():
    assert str(Context([("high", "a"), ("near", "b", 3)])) == "min of high a; near b (3)"


def test_profiles_need_a_label_for_each_area():
    with pytest.raises(InputError, match="labels needs 159 values"):
        core.evaluation.profile_clusters(GEORGIA[RATES], [0, 1, 1])
