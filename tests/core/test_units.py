"""Units and multipliers, labels corrected after the fit, and fields with other names."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from geodemo_cluster import AreaClassifier, GeoDemoWarning, InputError, KMeans, Variable
from geodemo_cluster.data import as_variables
from geodemo_cluster.report import classification_report
from geodemo_cluster.report.pages import format_value

MODEL = Path(__file__).with_name("fixtures") / "model_v3.json"
TABLE = [
    Variable("flats", "Flats", "flats", "homes"),
    Variable("density", "People", "people", "miles", unit="per sq mile", per=1),
    Variable("crime", "Thefts", "thefts", "people", per=1000),
    Variable("rent", "Rent", unit="£ a week"),
]


def towns():
    band, wobble = np.arange(60) // 20, 1 + np.sin(np.arange(60.0)) / 10
    columns = {
        "people": 3000 * wobble[::-1],
        "homes": 1000 + np.arange(60) * 7 % 50,
        "flats": np.array([100, 700, 300])[band] * wobble,
        "thefts": np.array([30, 90, 600])[band] * wobble,
        "rent": np.array([300, 150, 200])[band] * np.roll(wobble, 2),
    }
    miles = np.array([9.0, 0.4, 2.0])[band] * np.roll(wobble, 3)
    return pd.DataFrame(columns).round().assign(miles=miles)


def fit(table=TABLE, **more):
    settings = {"population": "people", "n_clusters": 3, "method": KMeans()}
    return AreaClassifier(table, **settings | more).fit(towns())


def test_per_multiplies_the_ratio_of_sums():
    fitted = fit()
    sums = towns().groupby(fitted.labels_).sum()
    np.testing.assert_allclose(fitted.groups_["density"], sums.people / sums.miles)
    np.testing.assert_allclose(fitted.groups_["crime"], 1000 * sums.thefts / sums.people)
    assert [v.formula() for v in TABLE[1:3]] == ["people / miles", "1,000 × thefts / people"]
    assert not [note for note in fitted.notes_ if note.warning]
    names = ", ".join(fitted.groups_["name"]).lower()
    assert "mostly flats" in names and "more thefts" in names and "mostly people" not in names


@pytest.mark.parametrize(
    ("cells", "value", "text"),
    [
        ({"denominator": "b"}, 12.34, "12.3%"),
        ({"denominator": "b", "per": "1,000"}, 12.34, "12.3 per 1,000"),
        ({"denominator": "b", "per": "1"}, 1244.79, "1,245"),
        ({"per": "1000"}, 12.34, "12.3"),
        ({"unit": "% of homes"}, 12.34, "12.3% of homes"),
        ({"unit": "US$"}, -52000, "-US$52,000"),
        ({"unit": "£ an hour"}, 9.5, "£9.50 an hour"),
        ({"unit": "years"}, np.nan, "–"),
    ],
)
def test_values_are_shown_in_their_unit(cells, value, text):
    assert format_value(as_variables([{"name": "a"} | cells])[0], value) == text


@pytest.mark.parametrize("per", ["0", "-1", "nan", "thousand"])
def test_per_is_a_positive_number(per):
    with pytest.raises(InputError, match=r"per'? of 'a'"):
        as_variables([{"name": "a", "per": per}])


def test_a_ratio_far_above_100_is_no_percentage(tmp_path):
    with pytest.warns(GeoDemoWarning, match="Above 100%.*'per'"):
        fitted = fit([TABLE[0], Variable("density", "People", "people", "miles")])
    fitted.save(path := tmp_path / "model.json")
    stored = json.loads(path.read_text("utf-8")) | {"version": 2}
    for variable in stored["variables"]:
        del variable["unit"], variable["per"], variable["exceeds_base"]
    (older := tmp_path / "older.json").write_text(json.dumps(stored))
    for each in (fitted, AreaClassifier.load(path), AreaClassifier.load(older)):
        assert [v.shown_unit for v in each.variables_] == ["%", "per 100"]


def test_a_density_in_other_units_is_noticed():
    with pytest.raises(InputError, match="far smaller: 'density'"):
        fit().classify(towns().assign(miles=towns().miles * 640))


def test_format_3_opens_whole():
    loaded = AreaClassifier.load(MODEL)
    assert loaded.variables_ == TABLE
    assert list(loaded.predict(towns())) == list(fit().labels_)
    assert loaded.rename(labels={"flats": "Apartments"}).groups_["name"][1] == "Flats"  # a user's


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("before", ["B_{}", "Estimate, total, households, all kinds {}"])
def test_drafts_follow_labels_as_a_new_fit_would_name_them(count, before):
    table, levels = TABLE[:count], {"subgroups": [[2, 1, 1]]}
    fitted = fit([replace(v, label=before.format(v.name)) for v in table], **levels)
    fitted.rename(labels={v.name: v.label for v in table})
    for own, fresh in zip(
        fitted.groups_["name"], fit(table, **levels).groups_["name"], strict=True
    ):
        assert re.split(" and | with ", own.lower())[0] in fresh.lower()
        assert "B_" not in own and "Estimate" not in own


def test_given_names_stay_and_words_stay_text():
    fitted = fit().rename({2: "Flats"})
    labels = fitted.labels_
    fitted.rename(labels={"FLATS": "Apartments"}, units={"rent": "<b>"}, domains={"rent": "Cost"})
    assert fitted.groups_["name"][2] == "Flats" and (fitted.labels_ == labels).all()
    page = classification_report(fitted)
    assert "Apartments" in page and "Rent (&lt;b&gt;)" in page and "Cost" in page
    with pytest.raises(InputError, match=r"no variable 'flat'.*'flats', 'density'"):
        fitted.rename(labels={"flat": "Flats"})


def test_other_fields_give_the_same_groups_and_figures():
    fitted, areas = fit(), towns()
    other = areas.rename(columns={"people": "pop 21+", "flats": "f"})
    rows = [
        {"name": "flats", "numerator": "f", "denominator": "homes"},
        {"name": "density", "numerator": "pop 21+", "denominator": "miles", "per": 5},
        {"name": "crime", "denominator": "pop 21+", "transform": "log"},
    ]
    with pytest.raises(InputError, match=r"no field 'flats'.*variables= in Python"):
        fitted.classify(other)
    found = fitted.assign(other, variables=rows)
    pd.testing.assert_frame_equal(found.to_frame(), fitted.classify(areas))
    pd.testing.assert_frame_equal(found.scheme.to_frame(), fitted.groups_)
    assert fitted.variables_ == TABLE
    doubled = fitted.assign(areas.assign(twice=2 * areas.people), population="twice")
    assert doubled.scheme.to_frame().pop_total.sum() == 2 * areas.people.sum()


def test_a_ready_rate_is_taken_but_a_count_without_its_denominator_is_not():
    fitted, areas = fit(), towns().eval("share = 100 * flats / homes")
    found = fitted.assign(areas, variables=[Variable("flats", numerator="share")])
    assert (found.top_labels() == fitted.labels_).all()
    assert found.scheme.variables[0].shown_unit == "%"
    with pytest.raises(InputError, match="no denominator for 'flats'"):
        fitted.classify(areas.round(), variables=[Variable("flats", numerator="flats")])
