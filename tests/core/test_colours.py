import numpy as np
import pytest
from scipy.spatial.distance import pdist

from geodemo_cluster.colours import appearance, palette, to_rgb


@pytest.mark.parametrize(("count", "least"), [(8, 0.07), (20, 0.05), (100, 0.01)])
def test_colours_stay_apart_under_every_vision(count, least):
    looks = appearance(np.array([to_rgb(colour) for colour in palette(count)]))
    assert looks.shape[1] == count
    assert min(pdist(seen).min() for seen in looks) > least


def test_the_simulation_confuses_red_and_green():
    normal, _, deuteranope = appearance(np.array([to_rgb("#c04000"), to_rgb("#5a8000")]))
    assert pdist(deuteranope)[0] < pdist(normal)[0] / 4
