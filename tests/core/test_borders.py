import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from geodemo_cluster import weights
from geodemo_cluster.compute import progress
from geodemo_cluster.errors import Cancelled, InputError
from geodemo_cluster.geometry.borders import edge_contacts, edges
from geodemo_cluster.geometry.borders.matching import find_borders
from geodemo_cluster.geometry.centroids import centroids
from geodemo_cluster.geometry.rings import read_rings

KM_PER_DEGREE = 111.19508


def box(x, y, width=1, height=1):
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]


def polygon(*rings, order="<", code=3, extra_axes=0, srid=b""):
    wkb = struct.pack(f"{order}BI", order == "<", code) + srid
    wkb += struct.pack(f"{order}I", len(rings))
    for ring in rings:
        vertices = np.pad(np.array(ring, float), [(0, 0), (0, extra_axes)], constant_values=7)
        wkb += struct.pack(f"{order}I", len(ring)) + vertices.astype(f"{order}f8").tobytes()
    return wkb


def collection(*members, code=6):
    return struct.pack("<BII", 1, code, len(members)) + b"".join(members)


def borders(*shapes, lonlat=False):
    """Dense lengths and contacts of WKB or bare rings, after checking the sparse form."""
    shapes = [polygon(shape) if isinstance(shape, list | np.ndarray) else shape for shape in shapes]
    found = find_borders(read_rings(shapes), lonlat)
    for table in (found.lengths, found.touching):
        assert table.format == "csr" and table.shape == (len(shapes),) * 2
        assert (table != table.T).nnz == 0 and (table.data > 0).all()
        assert not table.toarray().diagonal().any()
    lengths, touching = found.lengths.toarray(), found.touching.toarray()
    assert (found.touching.data == 1).all() and touching[lengths > 0].all()
    return lengths, touching


def grid(side, size=1):
    return np.array([box(x, y, size, size) for x in range(side) for y in range(side)], float)


def bricks():
    """Rows of unequal bricks, so that nearly every vertex is a T-junction, and their borders."""
    cuts = np.cumsum(np.random.default_rng(0).integers(2, 8, (6, 7)), axis=1) / 4
    left, right, row = cuts[:, :-1].ravel(), cuts[:, 1:].ravel(), np.repeat(np.arange(6), 6)
    common = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    apart = np.abs(np.subtract.outer(row, row))
    lengths = (apart == 1) * common.clip(0) + ((apart == 0) & (common == 0))
    touching = (apart <= 1) & (common >= 0) & ~np.eye(len(row), dtype=bool)
    rings = [box(x, y, end - x) for x, end, y in zip(left, right, row, strict=True)]
    return np.array(rings), lengths, touching


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "code, extra_axes, srid",
    [
        (3, 0, b""),
        (1003, 1, b""),
        (2003, 1, b""),
        (3003, 2, b""),
        (0x80000003, 1, b""),
        (0x40000003, 1, b""),
        (0xE0000003, 2, b"1234"),
    ],
)
def test_every_dialect_of_wkb(order, code, extra_axes, srid):
    outer, hole = box(0, 0, 3, 3), box(1, 1)
    wkb = polygon(outer, hole, order=order, code=code, extra_axes=extra_axes, srid=srid)
    rings = read_rings([None, collection(wkb, wkb)])
    np.testing.assert_array_equal(rings.xy, (outer + hole) * 2)
    assert rings.starts.tolist() == [0, 5, 10, 15, 20]
    assert rings.area_of_ring.tolist() == [1] * 4
    assert rings.is_hole.tolist() == [False, True] * 2


def test_only_polygons_have_rings():
    point, line = struct.pack("<BI2d", 1, 1, 0, 0), struct.pack("<BII4d", 1, 2, 2, 0, 0, 1, 1)
    mixed = collection(point, collection(polygon(box(0, 0))), line, polygon(box(5, 0)), code=7)
    shapes = [point, line, b"", polygon(), collection(), bytearray(mixed)]
    rings = read_rings([*shapes, SimpleNamespace(wkb=mixed)])
    assert rings.n_areas == 7 and rings.area_of_ring.tolist() == [5, 5, 6, 6]


def test_damaged_or_curved_shapes_are_refused_by_row():
    whole = collection(polygon(box(0, 0)))
    cut_short = [whole[:size] for size in range(1, len(whole))]
    for shape in [*cut_short, "POLYGON EMPTY", b"\2" + whole[1:], polygon(code=99)]:
        with pytest.raises(InputError, match="row 1 is not WKB"):
            read_rings([whole, shape])
    with pytest.raises(InputError, match="row 0 has curves"):
        read_rings([collection(polygon(code=10), code=7)])


@pytest.mark.parametrize("lonlat", [False, True])
@pytest.mark.parametrize(
    "shapes", [[], [None, None], [box(0, 0)], [[(1, 1)] * 4, box(5, 5)], [[(np.nan, np.inf)] * 3]]
)
def test_layers_without_borders(shapes, lonlat):
    assert not borders(*shapes, lonlat=lonlat)[1].any()


@pytest.mark.parametrize("jitter", [0, 1e-12, 0.003])
def test_corners_are_queen_only_even_with_slivers(jitter):
    cells = grid(7)[:, :4]
    apart = np.abs(cells[:, None, 0] - cells[None, :, 0])
    noise = np.random.default_rng(1).uniform(-jitter, jitter, cells.shape)
    lengths, touching = borders(*cells + noise)
    np.testing.assert_array_equal(lengths > 0, apart.sum(axis=2) == 1)
    np.testing.assert_allclose(lengths, lengths > 0, atol=6 * jitter)
    np.testing.assert_array_equal(touching, apart.max(axis=2) == 1)


@pytest.mark.parametrize("unit, angle, origin", [(1, 0, 0), (1e-6, 1, 0), (100, 2.5, 6e6)])
def test_t_junctions(unit, angle, origin):
    rings, expected, meeting = bricks()
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    lengths, touching = borders(*rings @ rotation * unit + origin)
    np.testing.assert_allclose(lengths / unit, expected, rtol=1e-8)
    np.testing.assert_array_equal(touching, meeting)


def test_order_orientation_and_unit_do_not_matter():
    rng = np.random.default_rng(2)
    rings = bricks()[0][:, :4]
    rings = rings + rng.normal(0, 0.01, rings.shape)
    lengths, touching = borders(*rings)
    order = rng.permutation(len(rings))
    again = borders(*[0.3048 * rings[i, :: rng.choice([1, -1])] for i in order])
    np.testing.assert_allclose(again[0], 0.3048 * lengths[np.ix_(order, order)], rtol=1e-8)
    np.testing.assert_array_equal(again[1], touching[np.ix_(order, order)])


@pytest.mark.parametrize("lonlat", [False, True])
@pytest.mark.parametrize("jitter", [0, 1e-3, 0.05])
def test_the_size_of_the_blocks_changes_nothing(monkeypatch, jitter, lonlat):
    rings = bricks()[0][:, :4] + (174, 0)  # across 180°
    rings[::2] += np.random.default_rng(0).normal(0, jitter, rings[::2].shape)
    lengths, touching = borders(*rings, lonlat=lonlat)
    monkeypatch.setattr(edge_contacts, "EDGES_PER_BLOCK", 23)
    in_blocks = borders(*rings, lonlat=lonlat)
    assert lengths.any() and np.allclose(in_blocks[0], lengths, rtol=1e-12)
    assert (in_blocks[1] == touching).all()


def test_vertices_whose_sorting_keys_collide_stay_apart(monkeypatch):
    expected = borders(*grid(3))
    monkeypatch.setattr(edges, "MIXER", np.uint64(0))
    np.testing.assert_array_equal(borders(*grid(3)), expected)


@pytest.mark.parametrize("gap", [0.008, 1e-4, -1e-4, -0.008, -0.05])
def test_slivers_and_overlaps(gap):
    lengths, _ = borders(box(0, 0), box(1 + gap, 0.25))
    assert lengths[0, 1] == pytest.approx(0.75, abs=1.01 * abs(gap))


def test_a_border_simplified_on_one_side():
    y = np.linspace(0, 1, 500)
    detailed = [(2, 1), (2, 0), *zip(1 + 0.006 * np.sin(20 * y), y, strict=True)]
    assert borders(box(0, 0), detailed)[0][0, 1] == pytest.approx(1, abs=0.02)


def test_an_overlap_is_divided_between_the_areas_it_covers():
    lengths, _ = borders(box(0, -1, 1.1, 4), box(1, 0), box(1, 1))
    np.testing.assert_allclose(lengths[0, 1:], 1.05)


def test_streets_and_straits_are_not_borders():
    assert not borders(*grid(4, size=0.97))[1].any()
    # The smaller area sets the tolerance.
    assert not borders(box(0, 0, 1000, 1000), box(1000.05, 500))[1].any()


def test_a_thin_area_keeps_its_neighbours_apart():
    lengths, touching = borders(box(0, 0), box(1, -0.1, 0.002, 1.2), box(1.002, 0.05, 1, 0.9))
    np.testing.assert_allclose(lengths[1], [1, 0, 0.9])
    assert lengths[0, 2] == 0 and not touching[0, 2]


@pytest.mark.parametrize("other", [[(1, 0.5), (2, 0), (2, 1)], [(1, 0), (2, 0), (1.1, 1)]])
def test_a_point_of_contact_is_queen_only(other):
    lengths, touching = borders(box(0, 0), other)
    assert touching[0, 1] and not lengths.any()


def test_a_very_short_border_counts_when_it_is_exact():
    assert borders(box(0, 0), box(1, 0.9999))[0][0, 1] == pytest.approx(1e-4)


def test_holes():
    frame = polygon(box(0, 0, 9, 9), box(1, 1), box(3, 3, 2, 2), box(6, 6, 2, 2))
    lengths, touching = borders(frame, box(1, 1), box(3, 3, 1, 2), box(4, 3, 1, 2), box(6.5, 6.5))
    np.testing.assert_allclose(lengths[0], [0, 4, 4, 4, 0])
    assert not touching[4].any()


@pytest.mark.parametrize("shift", [0, 0.25])
@pytest.mark.parametrize(
    "ring",
    [
        pytest.param([(0, 0), (1, 1), (1, 0), (0, 1), (0, 0)], id="bow-tie"),
        pytest.param([(1, 1), (0, 1), (0, 0), (1, 0)], id="unclosed"),
        pytest.param([(0, 0), (1, 0), (1, 0), (1, 1), (1, 1), (0, 1)], id="repeats"),
        pytest.param([(0, 0), (1, 0), (1, 1), (1, 0), (1, 1), (0, 1)], id="retraced"),
        pytest.param([(0, 0), (1, 0), (1, 0.5), (1.5, 0.5), (1, 0.5), (1, 1), (0, 1)], id="spike"),
        pytest.param([(0, 0), (1, 0), (np.inf, np.nan), (1, 1), (0, 1)], id="not finite"),
    ],
)
def test_invalid_rings(ring, shift):
    assert borders(ring, box(1, shift))[0][0, 1] == pytest.approx(1 - shift)


def test_duplicates_both_keep_their_neighbours():
    lengths, _ = borders(box(0, 0), box(0, 0)[::-1], box(1, 0), box(-1, 0.5))
    np.testing.assert_allclose(lengths[:2], [[0, 4, 1, 0.5], [4, 0, 1, 0.5]])


def test_an_area_on_top_of_another_borders_it_for_half_its_perimeter():
    assert borders(box(0, 0, 5, 5), box(2, 2))[0][0, 1] == pytest.approx(2)


def test_kilometres_on_the_globe():
    lengths, _ = borders(box(10, 59), box(11, 59), box(10.5, 60, 0.25), lonlat=True)
    np.testing.assert_allclose(lengths[0, 1:] / KM_PER_DEGREE, [1, 0.125], rtol=1e-4)
    with pytest.raises(InputError, match="latitude 501"):
        borders(box(0, 500), lonlat=True)


@pytest.mark.parametrize("shift", [0, 0.25])
def test_areas_meet_along_180(shift):
    shapes = box(179, 10), box(-180, 10 + shift)
    assert borders(*shapes, lonlat=True)[0][0, 1] == pytest.approx((1 - shift) * KM_PER_DEGREE)
    assert not borders(*shapes)[1].any()


def test_edges_may_cross_180():
    rings = bricks()[0][:, :4]
    rings = rings + np.random.default_rng(3).normal(0, 0.02, rings.shape)
    moved = rings.copy()
    moved[..., 0] = (rings[..., 0] + 176 + 180) % 360 - 180
    np.testing.assert_allclose(borders(*moved, lonlat=True), borders(*rings, lonlat=True), 1e-6)


@pytest.mark.parametrize("west", [-179.5, 20, 179.5])
def test_an_area_on_top_of_a_polar_cap_borders_it(west):
    cap = [(180, -90), (-180, -90), *((x, -70 + x % 20 / 10) for x in range(-180, 181, 10))]
    lengths, _ = borders(np.roll(cap, 9, axis=0), box(west, -71.5), box(west, -68), lonlat=True)
    assert lengths[0, 1] > KM_PER_DEGREE and lengths[0, 2] == 0


def test_centroids_cross_180_where_overlays_do():
    crossing = [(179, 0), (-177, 0), (-177, 4), (179, 4)]
    line = struct.pack("<BII6d", 1, 2, 3, 179, 0, -179, 0, -161, 0)
    shapes = [polygon(crossing, box(-179.5, 1.5)), line, polygon(box(-140, 0, 280, 2))]
    found = centroids(shapes, np.asarray, in_degrees=True)
    np.testing.assert_allclose(found, [(-179, 2), (-171, 0), (0, 1)], atol=1e-9)


def test_a_small_area_beside_a_long_reprojected_edge():
    rings = read_rings([polygon(box(-20, -40, 40, 40)), polygon(box(0, 0, 0.5, 0.5))])
    x, y = rings.xy.T / KM_PER_DEGREE
    latitude = 45 + y - np.radians(x) * x / 2
    degrees = np.column_stack([x / np.cos(np.radians(latitude)), latitude])
    lengths = find_borders(replace(rings, xy=degrees), lonlat=True).lengths
    assert lengths[0, 1] == pytest.approx(0.5, rel=0.01)


def test_progress_and_cancelling():
    rings = read_rings([polygon(ring) for ring in bricks()[0]])
    heard = []
    with progress.listening(heard.append):
        find_borders(rings)
    assert len(set(heard)) > 5 and heard == sorted(heard)

    def cancel(fraction):
        if fraction > 0.5:
            raise Cancelled

    with progress.listening(cancel), pytest.raises(Cancelled):
        find_borders(rings)


def test_repeated_entries_add_up():
    retraced = [(0, 0), (1, 0), (1, 1), (1, 0), (1, 1), (0, 1)]
    rings = retraced, [(1, 0), (2, 0), (2, 1), (1, 1)], [(1.9, 0), (3, 0), (3, 1), (1.9, 1)]
    shapes = [struct.pack("<BIII", 1, 3, 1, len(r)) + np.array(r, "<f8").tobytes() for r in rings]
    assert weights.shared_borders(shapes).lengths[0, 1] == pytest.approx(1)
    flows, _ = weights.flow_matrix("ab", "aa", "bb", [3, 4])
    assert flows.data.tolist() == [7] and weights.from_distances(flows).n_areas == 2
