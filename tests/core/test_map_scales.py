"""Intervals of an outcome that is smooth over the map."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from geodemo_cluster import InputError
from geodemo_cluster.evaluation import MapScales, profile_outcome

XY = np.mgrid[:32, :32].reshape(2, -1).T * 1.0


def smooth(rng, reach):
    return gaussian_filter(rng.normal(size=(32, 32)), reach, mode="wrap").ravel()


@pytest.mark.parametrize(("reach", "without", "limit"), [(0, 0, 0.07), (2, 0.4, 0.1)])
def test_intervals_seldom_miss_when_clusters_make_no_difference(reach, without, limit):
    rng, scales, misses = np.random.default_rng(0), MapScales.from_coords(XY), []
    labels = np.argmax([smooth(rng, 2) for _ in range(6)], axis=0)
    people = rng.integers(100, 900, len(XY))
    for values in (smooth(rng, reach) for _ in range(60)):
        both = [profile_outcome(labels, values, people, coords=c) for c in (None, scales)]
        misses.append([np.mean((o.lower > 0) | (o.upper < 0)) for o in both])
        assert (both[1].upper >= both[0].upper - 1e-12).all()
    assert np.mean(misses, axis=0)[0] >= without and np.mean(misses, axis=0)[1] <= limit


@pytest.mark.parametrize("labels", [XY[:, 0] // 11, XY // 16 @ [1, 2], XY // 4 @ [1, 8]])
def test_a_true_difference_between_regions_is_not_taken_for_smoothness(labels):
    labels, scales, ratios = labels.astype(int), MapScales.from_coords(XY), []
    for values in labels + np.random.default_rng(0).normal(size=(20, len(XY))):
        plain, placed = (profile_outcome(labels, values, coords=c) for c in (None, scales))
        ratios.append((placed.upper - placed.lower) / (plain.upper - plain.lower))
    assert np.median(ratios) < 1.5


def test_areas_without_a_place_a_value_or_any_spread():
    rng, labels, xy = np.random.default_rng(0), np.arange(len(XY)) % 4, XY.copy()
    counts = rng.poisson(20 * np.exp(5 * smooth(rng, 3))) * 1.0
    counts[labels == 0], counts[:40], xy[labels == 1], labels[-1] = 0, np.nan, np.nan, 4
    plain, placed = (
        profile_outcome(labels, counts, None, labels + 9, coords=c) for c in (None, xy)
    )
    np.testing.assert_allclose(placed.upper[[0, 1, 4]], plain.upper[[0, 1, 4]])
    assert (placed.upper[2:4] > plain.upper[2:4]).all()
    few = profile_outcome([0, 0, 0], [1, 2, 4], coords=XY[:3])
    assert few.upper == profile_outcome([0, 0, 0], [1, 2, 4]).upper
    with pytest.raises(InputError, match="coords has 3 rows"):
        profile_outcome(labels, counts, coords=XY[:3])
