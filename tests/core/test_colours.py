import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from geodemo_cluster.classification.colours import (
    GREY,
    OTHER_AREAS_GREY,
    appearance,
    palette,
    to_rgb,
)
from geodemo_cluster.classification.level import Group, Level
from geodemo_cluster.classification.scheme import Scheme


@pytest.mark.parametrize(("count", "least"), [(8, 0.07), (20, 0.05), (100, 0.01)])
def test_colours_stay_apart_under_every_vision(count, least):
    looks = appearance(np.array([to_rgb(colour) for colour in palette(count)]))
    assert looks.shape[1] == count
    assert min(pdist(seen).min() for seen in looks) > least


def test_the_simulation_confuses_red_and_green():
    normal, _, deuteranope = appearance(np.array([to_rgb("#c04000"), to_rgb("#5a8000")]))
    assert pdist(deuteranope)[0] < pdist(normal)[0] / 4


def family_tree(*counts):
    levels, parents = [], [""]
    for number, count in enumerate(counts, 1):
        groups = tuple(Group(f"{parent}.{k}", parent) for parent in parents for k in range(count))
        levels.append(Level(number, groups).coloured(levels[-1] if levels else None))
        parents = [group.code for group in groups]
    return Scheme((), tuple(levels))


def gaps(colours):
    """Under the least kind vision."""
    looks = appearance(np.array([to_rgb(colour) for colour in colours]))
    return squareform(np.min([pdist(seen) for seen in looks], axis=0)) + np.eye(len(colours))


@pytest.mark.parametrize(
    ("counts", "siblings", "any_two"),
    [
        ((3, 3), 0.15, 0.08),
        ((8, 3), 0.1, 0.05),
        ((8, 3, 2), 0.06, 0.03),
        ((8, 4, 3), 0.045, 0.02),
        ((20, 3, 2), 0.045, 0.02),
        ((20, 6, 3), 0.06, -1),  # too many to search together
    ],
)
def test_lower_levels_stay_apart_under_every_vision(counts, siblings, any_two):
    groups = family_tree(*counts).levels[-1].groups
    apart, parents = gaps([g.colour for g in groups]), np.array([g.parent for g in groups])
    assert apart[parents == parents[:, None]].min() > siblings and apart.min() > any_two
    assert gaps([GREY, OTHER_AREAS_GREY, *(g.colour for g in groups)])[:2, 2:].min() > any_two


def test_a_family_follows_its_parents_new_colour_but_for_those_chosen():
    before = family_tree(4, 3, 2).edited(colours={".0.1": "#123456"})
    after = before.edited(colours={".0": "#ff0000"})
    pairs = zip(before.groups(), after.groups(), strict=True)
    moved = {new.code: to_rgb(new.colour) for old, new in pairs if old.colour != new.colour}
    assert set(moved) == {".0", ".0.0", ".0.2", ".0.0.0", ".0.0.1", ".0.2.0", ".0.2.1"}
    assert all(rgb.argmax() == 0 for rgb in moved.values())
