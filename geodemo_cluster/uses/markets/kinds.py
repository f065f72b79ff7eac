"""Who buys: terms for the kind of each area, from its variables, memberships and group."""

from dataclasses import replace

import numpy as np

from ...checks import Array
from ..classified import Grouping
from .regression import Term, scaled_term

MAX_COMPONENTS = 32  # of the variables
MAX_GROUPS = 500  # the largest that get a rate of their own
MAX_Z = 3
MAX_SAMPLE = 30_000  # areas that the variables' scales and components are taken from
MEMBERSHIP_FLOOR = 0.01  # memberships below it are much alike
UNLIKE = 1.5  # times as far from the average as the furthest area seen


def kind_terms(grouping: Grouping, areas: Array, is_seen: Array) -> tuple[list[Term], Array]:
    """Make the terms for some `areas`, and mark those that are like no area that `is_seen`."""
    labels, U = grouping.labels[areas], grouping.memberships
    sizes = np.bincount(labels[is_seen], None, len(grouping.groups))
    is_unlike, terms = sizes[labels] == 0, []
    if (components := _components(grouping, areas, is_seen)) is not None:
        remoteness = np.einsum("ij,ij->i", components, components)
        is_unlike |= remoteness > UNLIKE**2 * remoteness[is_seen].max()
        terms.append(scaled_term(components))
    if U is not None:  # they tell the cluster, and their logarithms how the area leans within it
        logs = np.log(U[areas] + MEMBERSHIP_FLOOR) / -np.log(MEMBERSHIP_FLOOR)
        terms.append(scaled_term(np.hstack([U[areas], logs]), prior=0.1**2))
    return [*terms, group_term(labels, sizes)], is_unlike


def group_term(labels: Array, sizes: Array) -> Term:
    """Make the term that gives each group a rate of its own."""
    largest = np.argsort(-sizes, kind="stable")[:MAX_GROUPS]
    return scaled_term((np.arange(len(sizes))[:, None] == largest) * 1.0, labels, 0.1**2)


def among(term: Term, chosen: Array) -> Term:
    """Cut a term down to the `chosen` areas."""
    if chosen.all():
        return term
    if term.rows is None:
        return replace(term, values=term.values[chosen])
    return replace(term, rows=term.rows[chosen])


def _components(grouping: Grouping, areas: Array, is_seen: Array) -> Array | None:
    """Reduce the classification's variables to their principal components among the seen areas.

    Roots and a limit on the z-scores keep a few extreme areas from deciding.
    """
    observed, scheme = grouping.observed, grouping.scheme
    own = {variable.name for variable in scheme.variables} if scheme else ()
    variables = [v for v in observed.variables if v.weight and v.name in own]
    if not variables:
        return None
    Z = observed.table([v.name for v in variables]).values[areas]
    is_skewed = (np.fmin.reduce(Z) >= 0) & [not v.is_transformed for v in variables]
    np.sqrt(Z, out=Z, where=is_skewed)
    seen = np.flatnonzero(is_seen)
    seen = seen[:: 1 + len(seen) // MAX_SAMPLE]
    sample = np.ma.masked_invalid(Z[seen])
    spreads = sample.std(axis=0).filled(0)
    Z -= sample.mean(axis=0).filled(0)
    Z /= np.where(spreads > 1e-9 * np.fmax.reduce(abs(Z[seen])), spreads, np.inf)
    Z[np.isnan(Z)] = 0
    Z.clip(-MAX_Z, MAX_Z, out=Z)
    return Z @ np.linalg.eigh(Z[seen].T @ Z[seen])[1][:, -MAX_COMPONENTS:]
