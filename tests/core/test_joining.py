import numpy as np
import pytest

from geodemo_cluster import InputError, uses, weights

FIPS = ["01001", "01003", "10001"]
FLOWS = [[0, 5, 0], [0, 0, 7], [0, 0, 0]]


@pytest.mark.parametrize(
    ("ids", "origins", "destinations"),
    [
        (FIPS, ["01001", "01003"], ["01003", "10001"]),
        (FIPS, [1001, 1003], [1003.0, 10001.0]),
        (FIPS, ["1001", " 1003 "], ["01003", "10001.0"]),
        (FIPS, ["01001", "1003"], ["1003,0", "10001"]),
        ([1001, 1003, 10001], ["01001", "01003"], ["01003", "10001"]),
        (["E01", "E02", "E03"], ["e01", "E02"], ["E02", "e03"]),
        (["01", "1", "001"], ["01", "1"], ["1", "001"]),
    ],
)
def test_ids_join_however_they_were_saved(ids, origins, destinations):
    flows, notes = weights.flow_matrix(ids, origins, destinations, [5, 7])
    assert (flows.toarray() == FLOWS).all() and not any(note.warning for note in notes)


@pytest.mark.parametrize("ids", [FIPS, [1001, 1003, 10001]])
def test_a_list_may_hold_one_code_with_and_without_its_zeros(ids):
    areas = {"id": ids, "cluster": [1, 1, 2], "homes": [5, 5, 5]}
    codes = {"in": ["01001", "1001", "1001.0", "1003", "10001"]}
    assert list(uses.market(areas, codes, "homes", None, "in", "id").to_frame().actual) == [3, 1, 1]


def test_two_earlier_areas_are_never_paired_with_one_later():
    earlier, later = ({"id": ids, "cluster": [1, 2]} for ids in (["01", "1"], ["01", "02"]))
    with pytest.raises(InputError, match="01 and 1 differ only in leading zeros"):
        uses.change(earlier, later, "id")


@pytest.mark.parametrize(
    ("ids", "origins", "message"),
    [
        (["01", "1", "2"], [1, 2], "01 and 1 differ only in leading zeros"),
        ([1, 2, 3], ["01", "1"], "differ only in leading zeros"),
        (["01001020100", "2"], ["1.001E+09", "2"], "1.001E\\+09, whose digits"),
        (["a", "A", "2"], ["a", "2"], "must be unique"),
        (FIPS, ["x", "y"], "No row.*x and y.*01001"),
        (["01", "02"], ["001", "002"], "No row"),
    ],
)
def test_doubtful_joins_are_refused(ids, origins, message):
    with pytest.raises(InputError, match=message):
        weights.flow_matrix(ids, origins, origins[::-1], [1, 1])


def test_unmatched_ids_are_counted_and_named_and_repeats_add_up():
    origins, destinations = ["01001", "01001", "99", None], ["01003", "01003", "01001", "01001"]
    flows, notes = weights.flow_matrix(FIPS, origins, destinations, [2, 3, 9, 9])
    assert flows.sum() == flows[0, 1] == 5
    assert "2 rows, with 2 ids that no area has: 99 and NULL" in notes[0].text and notes[0].warning
    assert "1 area: 10001" in notes[1].text


def test_distances_count_both_ways_unless_both_are_given():
    rows = [
        ("a", "b", 1),
        ("b", "a", 2),
        ("a", "c", 4),
        ("a", "c", 9),
        ("b", "c", None),
        ("c", "c", 0),
    ]
    D, notes = weights.distance_matrix("abc", *zip(*rows, strict=True))
    assert "no value: 1 pair" in notes[0].text
    assert D.toarray().tolist() == [[0, 1, 4], [2, 0, np.inf], [4, np.inf, 0]]
    W = weights.from_distances(D, distance_decay=1).toarray()
    np.testing.assert_allclose(W, [[0, 0.8, 0.2], [1, 0, 0], [1, 0, 0]])


def test_negative_flow_names_its_row():
    with pytest.raises(InputError, match="-7 in row 1"):
        weights.flow_matrix(FIPS, FIPS[:2], FIPS[1:], [5, -7])


def test_ids_may_be_a_column_of_a_filtered_frame():
    ids = pytest.importorskip("pandas").Series(FIPS, index=[2, 0, 7])
    _, (note,) = weights.flow_matrix(ids, FIPS[:1], FIPS[1:2], [5])
    assert note.text.endswith("1 area: 10001.")
