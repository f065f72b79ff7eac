"""Possibilistic and type-2 methods, which also say which areas fit no cluster and which are shaky.

Each starts from converged FCM, moves the centres by its own equations, and reports from those.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amounts, check_exponent, check_number
from ..docstrings import documented
from ..engine.classification import Classification, for_all_areas
from ..engine.dataset import ScaledData
from ..engine.equations import Equations
from ..engine.estimator import Estimator
from ..engine.fitted import Fitted
from ..engine.guard import merged_in
from ..engine.loop import Problem, Run, assign
from ..engine.rows import Rows
from ..engine.solver import Solver
from ..engine.typicality import TypicalityEquations, ZhangFPCMEquations, fcm_scales
from ..errors import InputError
from ..notes import Note
from .fgwc import FGWC, check_own_share, spatial_interaction
from .possibilistic_equations import (
    FPCMEquations,
    IT2FPCMEquations,
    OutputEquations,
    PCMEquations,
    PFCMEquations,
)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class TypicalFCM(Estimator):
    """Fuzzy c-means that also gives typicalities, and flags the areas that fit no cluster.

    Parameters
    ----------
    outlier_below : float
        An area whose every typicality is below this, theta, is an outlier.
    alpha : float
        The share of its memberships that an area keeps. Below 1, the weights smooth the output.

    Attributes
    ----------
    typicalities_ : ndarray of shape (n_areas, n_clusters)
        1 at a centre, and 1/2 at the cluster's mean squared distance from it.
    outliers_ : ndarray of bool, of shape (n_areas,)
        Whether each area fits no cluster.
    """

    outlier_below: float = 0.2
    alpha: float = 1

    strengths = FGWC.strengths

    @property
    def uses_geography(self) -> bool:
        return self.alpha < 1

    def check_parameters(self) -> None:
        super().check_parameters()
        check_own_share(self.alpha)
        check_number(self.outlier_below, "The outlier threshold (theta)", 0, 1)

    def _m_range(self, m: float) -> tuple[float, ...]:
        """The ends of the fuzzifier's range, which only type-2 methods have."""
        return ()

    def _fit_centres(self, rows: Rows, m: float, solver: Solver, data: ScaledData) -> Run:
        """Fit the centres by the method's own equations."""
        return solver.solve(Problem(rows, Equations(m)))

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        equations = OutputEquations(m, self._m_range(m))
        smoother = spatial_interaction(data, self.alpha, 3 if equations.m_range else 1)
        return Problem(data.rows, equations, smoother, coupled=False)

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        run = self._fit_centres(problem.rows, problem.equations.m, solver, data)
        equations = problem.equations.with_scales(
            {"g": fcm_scales(problem.rows, run.V, problem.equations.m)}
        )
        return replace(
            run,
            problem=replace(problem, equations=equations),
            extras={"own": run.problem, **run.extras},
        )

    def _area_outputs(self, result: Classification) -> Classification:
        def flag(condition: Array) -> Array:
            return np.where(result.classified, condition, np.nan)

        typicality = result.by_cluster["typicalities"].max(axis=1)
        by_area = {"typicality": typicality, "outlier": flag(typicality < self.outlier_below)}
        if "lower" in result.by_cluster:
            winner = np.arange(len(typicality)), result.labels
            rivals = result.by_cluster["upper"].copy()
            rivals[winner] = 0
            by_area["ambiguous"] = flag(rivals.max(axis=1) > result.by_cluster["lower"][winner])
        return replace(result, by_area=by_area)

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        self.typicalities_ = self.result_.by_cluster["typicalities"]
        self.outliers_ = self.result_.by_area["outlier"] == 1
        own: Problem = run.extras["own"]
        outputs, self.objective_ = assign(own, run.V)
        if "typicalities" in outputs and "granules" not in run.extras:
            values = own.rows.backend.to_host(outputs["typicalities"])[0][order]
            self.own_typicalities_ = for_all_areas(values, data.areas, len(self.labels_))


@dataclass(eq=False, repr=False, kw_only=True)
class Possibilistic(TypicalFCM):
    """The methods whose centres typicality moves.

    Parameters
    ----------
    eta : float
        The exponent of typicality, p, above 1.
    scale_factor : float
        K. In the fit, typicality is 1/2 at g, which is K times a cluster's mean squared distance
        under FCM. FPCM, IT2FPCM, GIT2FPCM and PGIT2FPCM have no g, and refuse any K but 1.
    scales : array of shape (n_clusters,), optional
        g itself, in scaled units, for the methods that have one. With `init` too, FCM is skipped.

    Attributes
    ----------
    own_typicalities_ : ndarray of shape (n_areas, n_clusters)
        Typicalities by the method's own equations. Granular methods do not set it.
    """

    eta: float = 2
    scale_factor: float = 1
    scales: ArrayLike | None = None

    uses_scales: ClassVar[bool] = True  # whether g is in its equations

    def check_parameters(self) -> None:
        super().check_parameters()
        check_exponent(self.eta, "The typicality exponent (p)")
        check_number(self.scale_factor, "The scale factor (K)", 1e-12, 1e100)
        if self.scales is not None and not as_amounts(self.scales, self.n_clusters, "scales").all():
            raise InputError("Every one of the scales (g) must be above 0.")

    def restore(self, fitted: Fitted, fields: list[str], verify: bool = True) -> None:
        if not self.uses_scales:  # a version 1 file may hold one, which changed nothing
            self.scale_factor = 1
        super().restore(fitted, fields, verify)

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        if not self.uses_scales and self.scale_factor != 1:
            raise InputError(
                f"{type(self).__name__} has no scale factor (K), since its typicalities are shares "
                "of all areas. Leave it at 1, or choose PCM, PFCM or Zhang's FPCM."
            )
        return super()._solve(problem, solver, data)

    def _equations(self, m: float, g: Array | float) -> TypicalityEquations:
        """The method's own equations, with the scales g."""
        raise NotImplementedError

    def _from_fcm(self, rows: Rows, m: float, solver: Solver) -> tuple[Run, Array]:
        """The FCM run to start from, and the scales g."""
        problem = Problem(rows, Equations(m))
        if self.scales is not None and solver.centres is not None:
            start = replace(solver, max_iter=0).solve(problem)
        else:
            start = solver.solve(problem)
        if self.scales is not None:
            return start, rows.backend.asarray(np.reshape(self.scales, (1, -1, 1)).astype(float))
        return start, self.scale_factor * fcm_scales(rows, start.V, m)

    def _fit_centres(self, rows: Rows, m: float, solver: Solver, data: ScaledData) -> Run:
        start, g = self._from_fcm(rows, m, solver)
        run = solver.finish(Problem(rows, self._equations(m, g)), start.V)
        return replace(run, search_history=start.search_history)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class PCM(Possibilistic):
    """Possibilistic c-means (Krishnapuram and Keller).

    Parameters
    ----------
    iterate : bool
        Whether to move the centres on from FCM's, which tends to merge them.
    """

    iterate: bool = False

    def _equations(self, m: float, g: Array | float) -> TypicalityEquations:
        return PCMEquations(m, self.eta, g)

    def _expects_merging(self) -> bool:
        return bool(self.iterate)

    def _fit_centres(self, rows: Rows, m: float, solver: Solver, data: ScaledData) -> Run:
        if self.iterate:
            return super()._fit_centres(rows, m, solver, data)
        start, g = self._from_fcm(rows, m, solver)
        kept = Problem(rows, self._equations(m, g))
        return replace(start, problem=kept, converged=start.converged or not start.history)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class FPCM(Possibilistic):
    """Fuzzy possibilistic c-means (Pal, Pal and Bezdek 1997)."""

    uses_scales = False

    def _equations(self, m: float, g: Array | float) -> TypicalityEquations:
        return FPCMEquations(m, self.eta)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class PFCM(Possibilistic):
    """Possibilistic fuzzy c-means (Pal and others 2005).

    Parameters
    ----------
    a : float, optional
        The weight of membership in the centres. Typicality draws centres together, so by default
        it rises from 1 until they stay apart.
    b : float
        The weight of typicality in the centres.
    """

    a: float | None = None
    b: float = 1

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.a is not None:
            check_number(self.a, "The weight of membership (a)", 0, 1e6, above=True)
        check_number(self.b, "The weight of typicality (b)", 0, 1e6, above=True)

    def _fit_centres(self, rows: Rows, m: float, solver: Solver, data: ScaledData) -> Run:
        start, g = self._from_fcm(rows, m, solver)
        choices = (1, 4, 16, 64) if self.a is None and solver.tol else (self.a or 1,)
        for a in choices:
            run = solver.finish(
                Problem(rows, PFCMEquations(m, self.eta, g, a=a, b=self.b)), start.V
            )
            if not merged_in(run).any():
                break
        text = f"Centres merged with the weight of membership (a) at 1, so it was raised to {a}."
        notes = [Note("membership_weight_raised", text)] if a != choices[0] else []
        return replace(run, search_history=start.search_history, notes=notes)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class ZhangFPCM(Possibilistic):
    """Zhang and Leung's (2004) form of fuzzy possibilistic c-means."""

    def _equations(self, m: float, g: Array | float) -> TypicalityEquations:
        return ZhangFPCMEquations(m, self.eta, g)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class IT2FPCM(Possibilistic):
    """Interval type-2 FPCM, which also says which areas another fuzzifier could move.

    Parameters
    ----------
    fuzzifier_range : tuple of 2 floats, optional
        By default it reaches (m - 1) / 2 to each side of m. A given range sets m to its midpoint.
    typicality_range : tuple of 2 floats, optional
        The same for the exponent `eta`.

    Attributes
    ----------
    lower_ : ndarray of shape (n_areas, n_clusters)
        The lesser of the memberships at the two ends of the fuzzifier's range.
    upper_ : ndarray of shape (n_areas, n_clusters)
        The greater of those.
    midpoint_memberships_ : ndarray of shape (n_areas, n_clusters)
        The mean of `lower_` and `upper_`.
    ambiguous_ : ndarray of bool, of shape (n_areas,)
        Whether a rival cluster's upper membership exceeds the winner's lower one.
    """

    fuzzifier_range: tuple[float, float] | None = None
    typicality_range: tuple[float, float] | None = None

    uses_scales = False

    def check_parameters(self) -> None:
        super().check_parameters()
        ranges = {"fuzzifier": self.fuzzifier_range, "typicality": self.typicality_range}
        for name, given in ranges.items():
            if given is not None and np.shape(given) != (2,):
                raise InputError(f"The {name} range needs a lower and an upper end.")
            for end in () if given is None else given:
                check_exponent(end, f"Each end of the {name} range")
        given_m, used_m = super()._fixed_fuzzifier(), self._fixed_fuzzifier()
        if given_m and used_m and abs(given_m - used_m) > 1e-9:
            raise InputError(
                f"The fuzzifier must be the midpoint of its range, {used_m:g}, or automatic."
            )

    def _fixed_fuzzifier(self) -> float | None:
        if self.fuzzifier_range is None:
            return super()._fixed_fuzzifier()
        return float(np.mean(self.fuzzifier_range))

    def _m_range(self, m: float) -> tuple[float, ...]:
        return _exponent_range(self.fuzzifier_range, m)

    def _equations(self, m: float, g: Array | float) -> TypicalityEquations:
        p_range = _exponent_range(self.typicality_range, self.eta)
        return IT2FPCMEquations(m, sum(p_range) / 2, g, m_range=self._m_range(m), p_range=p_range)

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        super()._set_attributes(run, data, order)
        self.lower_, self.upper_ = (self.result_.by_cluster[end] for end in ("lower", "upper"))
        self.midpoint_memberships_ = (self.lower_ + self.upper_) / 2
        self.ambiguous_ = self.result_.by_area["ambiguous"] == 1


def _exponent_range(given: tuple[float, float] | None, middle: float) -> tuple[float, ...]:
    """The given range, or else one that reaches (middle - 1) / 2 to each side."""
    return ((middle + 1) / 2, (3 * middle - 1) / 2) if given is None else tuple(map(float, given))
