import numpy as np

from geodemo_cluster.geometry.blocks import compact_blocks


def test_blocks_are_even_compact_and_ignore_the_order_of_rows():
    rng = np.random.default_rng(0)
    points = rng.uniform(size=(1000, 2)) * [5, 1]
    labels = compact_blocks(points, 21)
    assert set(np.bincount(labels)) <= {47, 48} and labels.max() == 20
    assert max(np.ptp(points[labels == k], axis=0).max() for k in range(21)) < 1.1
    order = rng.permutation(1000)
    assert (compact_blocks(points[order], 21) == labels[order]).all()


def test_points_that_are_missing_few_or_in_one_place():
    points = np.array([[0, 0, 1], [np.nan, 0, 0], [0, 0, 1], [0, 0, 1]])
    assert compact_blocks(points, 9).tolist() == [0, -1, 1, 2]
    assert compact_blocks(points, 1).tolist() == [0, -1, 0, 0]
    assert compact_blocks(points[1:2], 3).tolist() == [-1]
