import doctest
import inspect
import pydoc
import typing

import pytest
from samples import ESTIMATORS, quadrants

from geodemo_cluster import (
    FGWC,
    AreaClassifier,
    assemble,
    evaluation,
    select_variables,
    uses,
    weights,
)
from geodemo_cluster.docstrings import entries, sections

UNCHECKED = {
    "profile_clusters",
    "may_hide_zeros",
    "collection_wkb",
    "shapes_by_group",
    "membership_traits",
    "find_table_regions",
}
FUNCTIONS = [
    value
    for module in (weights, evaluation, uses)
    for name in module.__all__
    if inspect.isfunction(value := getattr(module, name)) and name not in UNCHECKED
]
PUBLIC = [*ESTIMATORS, *FUNCTIONS, evaluation.Ground.of, select_variables, assemble]


def described(thing, heading):
    found = entries(sections(inspect.getdoc(thing)).get(heading, ""))
    return [name for name, entry in found.items() if "\n    " in entry]


@pytest.mark.parametrize(
    "thing",
    [*PUBLIC, FGWC().fit, FGWC().fit_quietly, FGWC().classify, FGWC().with_centres],
    ids=lambda thing: thing.__name__,
)
def test_help_covers_every_parameter(thing):
    assert described(thing, "Parameters") == list(inspect.signature(thing).parameters)


@pytest.mark.parametrize(
    "thing",
    [*FUNCTIONS, select_variables, evaluation.Ground.of, FGWC().fit, AreaClassifier().classify],
    ids=lambda thing: thing.__name__,
)
def test_annotations_are_kept_and_help_stays_short(thing):
    signature = inspect.signature(thing)
    assert {*signature.parameters, "return"} <= typing.get_type_hints(thing).keys()
    assert all(each.annotation is not each.empty for each in signature.parameters.values())
    assert signature.return_annotation is not signature.empty
    assert "numpy." not in pydoc.plain(pydoc.render_doc(thing)).split("\n\n")[1].splitlines()[0]


@pytest.mark.parametrize("method", ESTIMATORS)
def test_help_covers_every_attribute(method):
    X, xy, _ = quadrants(8, strength=5)
    model = method(3).fit_quietly(X, weights=weights.nearest(xy))
    assert {name for name in vars(model) if name.endswith("_")} <= {
        *described(method, "Attributes")
    }


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_the_example_runs_as_printed(thing):
    example = sections(thing.__doc__)["Examples"]
    if "shapely" in example:
        pytest.importorskip("shapely")
    test = doctest.DocTestParser().get_doctest(example, {}, thing.__name__, None, 0)
    assert f"{thing.__name__}(" in example and not doctest.DocTestRunner().run(test).failed
