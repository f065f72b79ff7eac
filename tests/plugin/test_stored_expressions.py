"""A model may come from anyone, so its expression runs only if it is plain."""

import json

import pytest
from every_algorithm import banded, run_on
from geodemo.processing_provider.layers.expressions import SAFE_FUNCTIONS, is_safe
from helpers import make_layer
from qgis.core import QgsExpression, QgsProcessingException

TAKE_A_MODEL = ["applymodel", "stability", "chooseclusters"]
PLACES = [
    "{}",
    "-{}",
    "1 + {}",
    "{} || 'a'",
    "{} IN (1, 2)",
    "1 NOT IN (2, {})",
    "{} BETWEEN 1 AND 2",
    "1 BETWEEN {} AND 2",
    "1 BETWEEN 0 AND {}",
    "CASE WHEN {} THEN 1 END",
    "CASE WHEN 1 THEN {} END",
    "CASE WHEN 1 THEN 1 ELSE {} END",
    "round(value:=abs({}))",
    "IF(true, 1, {}) /* a comment */",
]


@pytest.mark.parametrize("place", PLACES)
def test_every_branch_of_the_tree_is_looked_at(place):
    for plain in ('"env(x)"', "'env(1)'", "length(Upper(name))", "pi()"):
        assert is_safe(place.format(plain))
    for other in (
        "env('A')",
        "ENV('A')",
        "@user_account_name",
        "eval('1')",
        "$id",
        "sum(a)",
        "a[0]",
    ):
        assert not is_safe(place.format(other))


def test_the_allowed_functions_exist_and_use_nothing_but_their_arguments():
    groups = {function.name(): function.group() for function in QgsExpression.Functions()}
    allowed = {groups[name] for name in SAFE_FUNCTIONS - {"to_bool"}}  # which QGIS 3.40 lacks
    assert allowed <= {"Math", "Conditionals", "Conversions", "String", "General"}
    assert not is_safe("1 +")


@pytest.mark.parametrize("algorithm", TAKE_A_MODEL)
@pytest.mark.parametrize(
    "expression",
    [
        "length(env('GEODEMO_TEST')) / 10",
        "layer_property(load_layer('{}', 'ogr'), 'feature_count') / 5",
    ],
)
def test_a_models_expression_is_shown_and_runs_only_when_passed_in(
    algorithm, expression, monkeypatch, tmp_path
):
    monkeypatch.setenv("GEODEMO_TEST", "four")
    (tmp_path / "private.csv").write_text("a,b\n1,2\n3,4\n")
    layer, model = make_layer(*banded()), str(tmp_path / "model.json")
    expression = expression.format(tmp_path / "private.csv")
    run_on("fgwc", layer, CONTEXT=expression, MODEL=model)
    with pytest.raises(QgsProcessingException, match=r"\[CONTEXT\]") as error:
        run_on(algorithm, layer, MODEL=model)
    assert expression in str(error.value)
    outcome = run_on(algorithm, layer, MODEL=model, CONTEXT=expression)
    if algorithm == "applymodel":
        assert outcome.memberships(3).sum(axis=1) == pytest.approx(0.4)


def test_subdivide_never_runs_a_models_expression(tmp_path):
    layer, model = make_layer(*banded()), tmp_path / "model.json"
    run_on("fgwc", layer, CONTEXT="a > 0", MODEL=str(model))
    model.write_text(model.read_text().replace("a > 0", "env('HOME') + no_such_field"))
    assert None not in run_on("subdivide", layer, MODEL=str(model)).column("level2")


def test_a_plain_expression_runs_unasked(tmp_path):
    layer, model = make_layer(*banded()), str(tmp_path / "model.json")
    made = run_on("fgwc", layer, CONTEXT="right(id, 1) <> '0' AND \"A\" > 0", MODEL=model)
    statuses = run_on("applymodel", layer, MODEL=model).column("status")
    assert statuses == made.column("status") and statuses.count("outside context") == 4


def test_a_model_that_names_a_field_twice(tmp_path):
    layer, path = make_layer(*banded()), tmp_path / "model.json"
    run_on("fgwc", layer, MODEL=str(path))
    path.write_text(json.dumps(json.loads(path.read_text())).replace('"b"', '"a"'))
    with pytest.raises(QgsProcessingException, match="twice") as error:
        run_on("applymodel", layer, MODEL=str(path))
    assert "Traceback" not in str(error.value)
