"""Evaluating QGIS expressions, and telling whether one from a file is safe to evaluate."""

from dataclasses import replace

import numpy as np
from qgis.core import (
    QgsExpression,
    QgsExpressionContext,
    QgsExpressionNode,
    QgsExpressionNodeBetweenOperator,
    QgsFields,
)
from qgis.PyQt import sip

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, RowNamer, as_floats
from ..resources import tr
from .feature_table import FeatureTable, is_null
from .shape_store import ShapeStore

# Each depends on its arguments alone.
SAFE_FUNCTIONS = {
    *("abs", "ceil", "clamp", "exp", "floor", "ln", "log", "log10", "max", "min", "round", "sqrt"),
    *("acos", "asin", "atan", "atan2", "cos", "degrees", "pi", "radians", "sin", "tan"),
    *("scale_exponential", "scale_linear", "scale_polynomial"),
    *("coalesce", "if", "nullif", "to_bool", "to_int", "to_real", "to_string", "try"),
    *("concat", "left", "length", "lower", "ltrim", "regexp_match", "regexp_substr", "replace"),
    *("right", "rtrim", "strpos", "substr", "title", "trim", "upper"),
}


def is_safe(text: str) -> bool:
    """Whether an expression uses only the feature's own fields, arithmetic, logic and text."""
    expression, kinds = QgsExpression(text), QgsExpressionNode.NodeType
    if expression.hasParserError():
        return False
    unseen = [expression.rootNode()]
    while unseen:
        node = unseen.pop()
        match node.nodeType():
            case kinds.ntLiteral | kinds.ntColumnRef:
                pass
            case kinds.ntUnaryOperator:
                unseen.append(node.operand())
            case kinds.ntBinaryOperator:
                unseen += [node.opLeft(), node.opRight()]
            case kinds.ntInOperator:
                unseen += [node.node(), *node.list().list()]
            case kinds.ntBetweenOperator:
                node = sip.cast(node, QgsExpressionNodeBetweenOperator)
                unseen += [node.node(), node.lowerBound(), node.higherBound()]
            case kinds.ntCondition:
                for branch in node.conditions():
                    unseen += [branch.whenExp(), branch.thenExp()]
                unseen += filter(None, [node.elseExp()])
            case kinds.ntFunction if (
                QgsExpression.Functions()[node.fnIndex()].name() in SAFE_FUNCTIONS
            ):
                unseen += node.args().list() if node.args() else []
            case _:
                return False
    return True


def require_safe(text: str) -> None:
    """Refuse an unsafe expression from a model or layer, which someone else may have written."""
    if text and not is_safe(text):
        raise InputError(
            tr(
                "The model's context uses more than the areas' own fields and plain arithmetic, "
                "logic and text, so it could read your files or settings. It was not run. If you "
                "trust it, paste it into 'Context: expression' [CONTEXT]:\n{}"
            ).format(text)
        )


def evaluate(
    text: str, rows: FeatureTable, scopes: QgsExpressionContext, describe_row: RowNamer
) -> Array:
    """Evaluate an expression to a number for each row, with NaN for NULL."""
    expression, context = QgsExpression(text), QgsExpressionContext(scopes)
    rows = _only_used_fields(expression, rows)
    context.setFields(rows.fields)
    if not expression.prepare(context):
        problem = expression.parserErrorString() or expression.evalErrorString()
        raise InputError(tr("The expression {} is faulty: {}").format(text, problem.strip()))
    values = []
    for batch in rows.features():
        for feature in batch:
            context.setFeature(feature)
            value = expression.evaluate(context)
            if expression.hasEvalError():
                problem = tr("The expression fails in feature {}: {}")
                raise InputError(problem.format(feature.id(), expression.evalErrorString()))
            values.append(None if is_null(value) else value)
    return as_floats(np.fromiter(values, object), tr("The expression"), describe_row)


def _only_used_fields(expression: QgsExpression, rows: FeatureTable) -> FeatureTable:
    if not is_safe(expression.expression()):  # it may use the whole feature
        return rows
    used, fields = sorted(expression.referencedAttributeIndexes(rows.fields)), QgsFields()
    for index in used:
        fields.append(rows.fields[index])
    return replace(
        rows, fields=fields, cells=[rows.cells[index] for index in used], wkbs=ShapeStore()
    )
