"""Cells as statistics offices write them."""

import json
import re

import numpy as np
import pytest
from real_layers import ROOT

from geodemo_cluster import InputError
from geodemo_cluster.data.reading import Reading

NAN = np.nan
RATES = np.random.default_rng(0).uniform(5, 40, 90).round(1)


def read(column, reading=None, **options):
    return (reading or Reading()).read({"a": column}, **options)


def same(found, expected):
    np.testing.assert_array_equal(found, np.array(expected, float))


def said(cells):
    return {note.code: note.text for note in cells.notes}


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["10,4", "1.234,5", "2.442", "-0,5"], [10.4, 1234.5, 2442, -0.5]),
        (["1,234.5", "2,442", ".5", "1e3", "2.5E-2", "+7"], [1234.5, 2442, 0.5, 1000, 0.025, 7]),
        (["1 234,5", "1\xa0234", "12\u202f345\u2009678", "−3,5"], [1234.5, 1234, 12345678, -3.5]),
        (["1'234.50", "1’234’567", "–4"], [1234.5, 1234567, -4]),
        (["12,34,567", "1,234", "1,00,000.5"], [1234567, 1234, 100000.5]),
        (["1.234.567", "1.200", "74"], [1234567, 1200, 74]),
        (["0.123", "2.442", "74"], [0.123, 2.442, 74]),
        (["0,123", "2,442", "74"], [0.123, 2.442, 74]),
        (["250,000+", "2,500-", "72800", "(X)", "**"], [250000, 2500, 72800, NAN, NAN]),
        (["12.3 b@N", ": @C", ":@C", "4 |N", ": m@C"], [12.3, NAN, NAN, 4, NAN]),
        (["12.3 e", "4 bp", ":", ": c", "7 u"], [12.3, 4, NAN, NAN, 7]),
        (["12.3E", "..", "...", "x", "F", "E", "4.5 A"], [12.3, NAN, NAN, NAN, NAN, NAN, 4.5]),
        (["8 [e]", "[x]", "[c]", "<5", "≥ 90", "3*"], [8, NAN, NAN, 5, 90, 3]),
        (["$1,200.50", "-$3", "£-4", "5 €", "CHF 6", "7 kr"], [1200.5, -3, -4, 5, 6, 7]),
        (["12%", "0,5 %", "0"], [12, 0.5, 0]),
        (
            [1.5, "2,5", None, NAN, " ", True, "#DIV/0!", "n/a"],
            [1.5, 2.5, NAN, NAN, NAN, 1, NAN, NAN],
        ),
    ],
)
def test_numbers_written_for_people(cells, numbers):
    same(read(cells).values["a"], numbers)


@pytest.mark.parametrize(
    "cell",
    ["1_0", "12k", "1.2M", "3 m", "2 bn", "(12.3)", "10-20", "1,23,4", "2020-01-02", "1.2.3", [1]],
)
def test_what_is_no_number_is_refused(cell):
    column = np.array(["1", "2", None], object)
    column[2] = cell
    with pytest.raises(InputError, match=r"'a' holds '.*' in row 2.*no-data code"):
        read(column)


def test_all_leftover_words_are_listed_and_can_be_declared():
    columns = {"a": ["1", "geheim", "3", "oops"], "b": ["1", "2", "tbc", "4"]}
    with pytest.raises(InputError, match=r"'geheim' in row 1.*'oops' in row 3.*'b' holds 'tbc'"):
        Reading().read(columns)
    same(Reading("geheim; oops, tbc; 4").read(columns).values["b"], [1, 2, NAN, NAN])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2,5"], "mixes.*'1.5' in row 0 and '2,5' in row 1"),
        (["3", "12.5-", "4", "20"], "'12.5-' in row 1.*minus sign"),
        (["30.50", "12.00-", "45.10"], "'12.00-' in row 1.*minus sign"),
        (["£1.20", "99p"], "'99p' in row 1.*smaller unit"),
        (["1.37", "61p", "2.05"], "'61p' in row 1.*smaller unit"),
        (["1.37", "61%", "2.05"], "'1.37' in row 0.*per cent"),
        (["12%", "0.15", "30%"], "'0.15' in row 1.*per cent"),
        (["1", "-inf"], "infinite in row 1"),
        (["1", "1e999"], "infinite in row 1"),
        (np.array([1, 2, np.inf]), "infinite in row 2"),
        (["74", "2.442"], "'a' holds '2.442' in row 1.*decimal mark"),
        (["1,205", "2,442"], "'a' holds '1,205' in row 0.*decimal mark"),
        (np.array(["2020-01-01"], "datetime64[ns]"), "not a number"),
    ],
)
def test_refusals_name_the_cause(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_what_settles_an_ambiguous_column():
    flows = ["2.442", "74"]
    for reading, options, first in [
        (Reading(decimal_mark=","), {}, 2442),
        (Reading(decimal_mark="."), {}, 2.442),
        (Reading(marks={"a": ","}), {}, 2442),
        (Reading(), {"others": {"b": ["1,5", "2"], "id": ["A", "B"]}}, 2442),
        (Reading(marks={"a": "."}), {"others": {"b": ["1,5", "2"]}}, 2442),
        (Reading(), {"others": {"b": ["1.5", "2"]}}, 2.442),
        (Reading(), {"separator": ","}, 2.442),
    ]:
        same(read(flows, reading, **options).values["a"], [first, 74])
    same(read(["2.5", "2.442"], Reading(marks={"a": ","})).values["a"], [2.5, 2.442])


def test_rates_with_three_decimals_are_read():
    cells = read(["12.345", "7.100", "0", "-999"])
    same(cells.values["a"], [12.345, 7.1, 0, NAN])
    assert "data_three_decimals" in said(cells)
    for doubt in {"separator": ";"}, {"are_amounts": True}:
        with pytest.raises(InputError, match="Set the decimal mark"):
            read(["12.345", "7.100"], **doubt)


def test_a_stored_number_is_never_rescaled():
    stored = np.array([2.442, 3, 1.2, 1.205, 4, 2.151])
    for reading in Reading(), Reading(decimal_mark=","), Reading(marks={"a": ","}):
        for separator in "", ",", ";":
            cells = reading.read({"a": stored, "b": ["9,4"] * 6}, separator=separator)
            assert cells.values["a"] is stored and "'a'" not in said(cells)["data_decimal_comma"]


def test_a_field_that_had_thousands_in_its_fit_does_not_pass_for_decimals():
    fitted = read(["2.442", "3", "4", "1.205"], Reading(decimal_mark=","))
    with pytest.raises(InputError, match=r"'2\.442' in row 0.*fields as text"):
        read(np.array([2.442, 3, 4, 1.205]), fitted.reading.fitted_to(fitted.values))


def test_a_mark_that_was_set_for_one_table_yields_to_the_evidence_of_the_next():
    fitted = Reading(decimal_mark=",").fitted_to({})
    even, uneven = ["2.442", "1.205"], ["2.442", "74"]
    same(read(even, fitted, separator=",").values["a"], [2.442, 1.205])
    same(read(uneven, fitted, others={"b": ["1.5", "2"]}).values["a"], [2.442, 74])
    same(read(uneven, fitted).values["a"], [2442, 74])
    given = fitted.with_settings(decimal_mark=",")
    same(read(even, given, separator=",").values["a"], [2442, 1205])
    with pytest.raises(InputError, match="Set the decimal mark"):
        read(even, Reading(marks={"a": ","}), separator=",")


def test_a_list_in_an_unused_column_does_not_make_thousands_of_decimals():
    cells = read(["2.442", "1.205"], separator=",", others={"wards": ["9,4", "3"]})
    same(cells.values["a"], [2.442, 1.205])


def test_another_table_takes_only_the_codes_that_it_could_not_hold():
    reading = Reading("99; -1; withheld").for_another_table()
    same(read(["99", "-1", "withheld", "5"], reading).values["a"], [99, NAN, NAN, 5])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["29", "99", "29", "999", "99"], [29, 99, 29, 999, 99]),
        (["30.5", "-99", "-99", "45"], [30.5, -99, -99, 45]),
        (["30.50", "12.00-", "£45.10", "£5-"], [30.5, -12, 45.1, -5]),
        (["30,50", "12,-", "12,00-"], [30.5, 12, -12]),
    ],
)
def test_amounts_have_no_guessed_codes_and_no_bounds(cells, numbers):
    same(read(cells, are_amounts=True).values["a"], numbers)


@pytest.mark.parametrize(
    "cell", ["99p", "99 c", "12.00 cr", "<5", "100+", "(12.00)", "15%", "free"]
)
def test_what_is_no_plain_amount_is_refused(cell):
    with pytest.raises(InputError, match=f"'{re.escape(cell)}' in row 1"):
        read(["1.20", cell], are_amounts=True)


@pytest.mark.parametrize("count", [90, 5000])
def test_one_whole_value_above_misread_thousands_is_noticed(count):
    meant = np.random.default_rng(0).integers(1001, 9000, count).astype(float)
    meant[7] = 853
    misread = np.where(meant < 1000, meant, meant / 1000)
    for reading in Reading(), Reading(decimal_mark=","):
        with pytest.raises(InputError, match=r"such as 853.*fields as text"):
            read(misread, reading)
    for real in 853.2, 500, 100:  # an outlier, and limits
        misread[7] = real
        assert read(misread).values["a"] is misread


def spoiled(values, *codes):
    values = np.array(values, float)
    values[: len(codes)] = codes
    return values


@pytest.mark.parametrize(
    ("field", "codes"),
    [
        (RATES, [-99]),
        (RATES, [-999.9]),
        (RATES, [-99997, -99995]),
        (RATES, [-3.4028235e38]),
        (RATES, [9999, 9998, -888]),
        (RATES * 4000, [-999]),
        ((RATES**3).round() + 200, [-99]),
        (RATES * 4000, [-666666666, -222222222, -999999999]),
        (RATES - 20, [-999]),
        (spoiled(RATES * 4000, 0, -2), [-999]),
        (RATES - 120, [-9999, -666666666]),
    ],
)
def test_unmistakable_codes_are_missing_and_named(field, codes):
    column = spoiled(field, *codes)
    cells = read(column)
    same(cells.values["a"], spoiled(field, *[NAN] * len(codes)))
    same(column[: len(codes)], codes)
    assert all(f"{code:.12g} in 1 row" in said(cells)["data_codes"] for code in codes)
    vouched = read(column, Reading(real_values=";".join(map(str, codes))))
    assert vouched.values["a"] is column and not vouched.notes


@pytest.mark.parametrize(
    ("field", "values"),
    [(RATES, [7777] * 3), (RATES, [-1, -1]), (RATES + 1950, [0]), (RATES * 2 - 45.5, [-99])],
)
def test_doubtful_codes_stay_and_are_named(field, values):
    cells = read(column := spoiled(field, *values))
    assert cells.values["a"] is column
    assert f"'a' ({values[0]} in" in said(cells)["data_suspect_codes"]


@pytest.mark.parametrize(
    "column",
    [
        spoiled(RATES, -99.5),
        spoiled(RATES, 25_000),
        spoiled(RATES * 100, -112),
        spoiled(RATES - 120, -99, -111),
        spoiled((RATES * 100 - 1500).round(), -1111, -999),
        RATES > 20,
        np.sign(RATES - 20),
    ],
)
def test_real_values_stay(column):
    cells = read(column)
    same(cells.values["a"], column)
    assert not cells.notes


def test_random_fields_lose_nothing():
    rng, warned = np.random.default_rng(1), 0
    for _ in range(600):
        n, scale = rng.integers(20, 400), 10 ** rng.uniform(0, 4)
        fields = {
            "growth": rng.normal(rng.uniform(0, 3), 1, n) * scale,
            "migration": rng.standard_t(2, n) * scale,
            "density": rng.lognormal(0, 1.5, n) * scale,
            "longitude": rng.uniform(-125, -67, n),
        }
        fields = {name: values.round(rng.integers(3)) for name, values in fields.items()}
        cells = Reading().read(fields)
        assert all(cells.values[name] is fields[name] for name in fields), cells.notes
        warned += bool(cells.notes)
    assert warned <= 3


def test_declared_codes_markers_and_zeros():
    column = np.array([1, -99.9, 3, 0], np.float32)
    same(read(column, Reading("-99.9 0")).values["a"], [1, NAN, 3, NAN])
    same(read(["1", "-", "x"], Reading(real_values="-")).values["a"], [1, 0, NAN])
    for faulty in {"no_data": "-99,9"}, {"no_data": "1", "real_values": "1.0"}, {"decimal_mark": 1}:
        with pytest.raises(InputError):
            Reading(**faulty)


def test_a_stored_reading_applies_to_a_subset():
    fitted = (
        Reading("tbc").read({"a": spoiled(RATES, -99), "b": ["1,5"] * 90, "c": RATES - 20}).reading
    )
    loaded = Reading.from_stored(json.loads(json.dumps(fitted.to_stored())))
    assert loaded == fitted
    values = loaded.read({"a": [-99, -99], "b": ["1,250", "tbc"], "c": [-99, 3]}).values
    same(list(values.values()), [[NAN, NAN], [1.25, NAN], [-99, 3]])


@pytest.mark.parametrize(
    "stored",
    [[], {"no_data": 1}, {"marks": {"a": ";"}}, {"codes": {"a": ["x"]}}, {"codes": {"a": [NAN]}}],
)
def test_a_damaged_stored_reading_is_refused(stored):
    with pytest.raises(InputError, match="damaged"):
        Reading.from_stored(stored)


def test_headers_at_the_top_and_repeated():
    columns = {"a": ["Estimate!!Age", "%", "1", "a", "2"], "b": ["Income", "", "3", "b", "4"]}
    cells = Reading().read(columns)
    assert list(cells.headers) == [0, 1, 3]
    same(cells.values["b"], [NAN, NAN, 3, NAN, 4])
    with pytest.raises(InputError, match="geheim"):
        Reading().read({name: ["geheim", "1", "geheim"] for name in "ab"})


def test_columns_of_a_data_frame():
    pd = pytest.importorskip("pandas")
    for dtype in "Float64", "Int64", "string", "category", object:
        same(read(pd.Series([1, pd.NA, 3], [7, 8, 9]).astype(dtype)).values["a"], [1, NAN, 3])
    same(read(np.ma.array([1, 2], mask=[0, 1])).values["a"], [1, NAN])


def test_the_rest_of_a_data_frame_settles_a_mark():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": ["2.442", "74", "1"], "b": ["1,5"] * 3, "c": ["1.2", "1.x", "y"]})
    same(Reading().read(frame[["a"]], others=frame).values["a"], [2442, 74, 1])


def test_the_manual_s_example():
    names = {}
    exec((ROOT / "docs/your-data.md").read_text("utf-8").split("```")[1][6:], names)
    same(names["table"].values[:, 0], [1250.5, 980, NAN, NAN, 400, 420])
    model = names["model"]
    assert model.predict(names["pandas"].DataFrame({"rent": ["1.300"]})) == model.labels_[0]


@pytest.mark.parametrize("column", [[], [None], [""], ["-"], np.empty(0), np.full(3, NAN)])
def test_columns_with_nothing_in_them(column):
    same(read(column, separator=";").values["a"], [NAN] * len(column))


def test_thousands_that_were_parsed_as_decimals_elsewhere_are_named():
    people = np.random.default_rng(0).lognormal(7.5, 1, 200).round()
    people[people % 1000 == 0] += 1
    parsed = np.where(people < 1000, people, people / 1000)
    with pytest.raises(InputError, match=r"'a' holds '\d+\.\d{3}'"):
        Reading().read({"a": parsed})
    np.testing.assert_array_equal(Reading(decimal_mark=".").read({"a": parsed}).values["a"], parsed)


def test_true_ratios_with_three_decimals_are_not_taken_for_thousands():
    rng = np.random.default_rng(0)
    for _ in range(300):
        n = int(10 ** rng.uniform(0.7, 3))
        bases = rng.lognormal(rng.uniform(0, 6), 1.5, n).round() + 1
        ratios = (bases * (1 + rng.lognormal(rng.uniform(0, 3), 1, n))).round() / bases
        assert Reading().read({"a": ratios.round(3)}).reading.marks == {}
