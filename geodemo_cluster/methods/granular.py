"""Granular methods, which cluster groups of alike rows and then classify every row."""

from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array, check_whole
from ..compute.choice import NUMPY
from ..docstrings import documented
from ..engine.classification import Classification
from ..engine.dataset import Dataset, ScaledData
from ..engine.equations import Equations, fuzzy
from ..engine.loop import Problem, Run, assign
from ..engine.rows import Rows
from ..engine.scaling import Scaler
from ..engine.searches import Search, particle_swarm
from ..engine.solver import Solver
from ..engine.typicality import TypicalityEquations
from ..errors import InputError
from ..notes import Note, counted
from ..selection.gravitation import Granules, gravitational_granules, merge_down
from ..selection.selector import Selector, selection_note
from .possibilistic import IT2FPCM, Possibilistic
from .possibilistic_equations import GrFPCMEquations

MAX_INCOMPLETE = 0.1  # of the areas; beyond it, a field that the reduct drops is not redundant


def _filled(rows: Rows, m: float, solver: Solver) -> Array:
    """Host rows for granules to form from, with FCM's centres in place of missing values."""
    V = solver.solve(Problem(rows, Equations(m))).V[0]
    Q = fuzzy(rows.squared_distances(V), m) ** m
    guesses, X = map(rows.backend.to_host, ((Q / Q.sum(axis=0)).T @ V, rows.X))
    return np.where(rows.present(), X, guesses)


class Granular(Possibilistic):
    """The methods that fit their centres to granules.

    Attributes
    ----------
    granules_ : ndarray of shape (n_areas,)
        Each area's granule, or -1 for one that took no part in the fit.
    kept_features_ : list of str
        The fields that were clustered on.
    """

    def _granulate(self, rows: Rows, data: ScaledData) -> Granules:
        """Group the rows, which are on the host, into granules."""
        raise NotImplementedError

    def _fit_granules(
        self, rows: Rows, granules: Granules, m: float, solver: Solver, X: Array
    ) -> Run:
        """Fit centres to the granules, which are the `rows`. X holds the areas' own values."""
        raise NotImplementedError

    def _fit_centres(self, rows: Rows, m: float, solver: Solver, data: ScaledData) -> Run:
        if solver.memberships is not None:
            raise InputError("Granular methods take starting centres, not memberships.")
        to_host = rows.backend.to_host
        X = data.X if rows.gaps is None else data.once("filled", lambda: _filled(rows, m, solver))
        on_host = Rows.from_host(NUMPY, X, to_host(rows.weights), rows.radius)
        key = f"granules {m if (data.context < 1).any() else ''}"  # a context weighs rows by f^m
        granules = data.once(key, lambda: self._granulate(on_host, data))
        if len(granules.masses) < self.n_clusters:
            raise InputError(
                f"The areas form only {counted(len(granules.masses), 'granule')}, which is too few "
                f"for {self.n_clusters} clusters. Ask for fewer clusters, or for finer granules."
            )
        coarse = Rows.from_host(rows.backend, granules.means, granules.masses, rows.radius)
        run = self._fit_granules(coarse, granules, m, solver, on_host.X)
        return replace(run, extras={"granules": granules})

    def _area_outputs(self, result: Classification) -> Classification:
        """Add an empty `granule`, since only the areas of the fit have one."""
        result = super()._area_outputs(result)
        none = np.full(len(result.status), np.nan)
        return replace(result, by_area=result.by_area | {"granule": none})

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        super()._set_attributes(run, data, order)
        self.granules_ = np.full(len(self.labels_), -1)
        self.granules_[data.areas] = run.extras["granules"].of_row
        self.result_.by_area["granule"] = np.where(self.granules_ >= 0, self.granules_, np.nan)
        self.kept_features_ = [self.feature_names_in_[j] for j in self.fitted_.scaler.used]


@dataclass(eq=False, repr=False, kw_only=True)
class ReductGranular(Granular):
    """Keeps the variables of a reduct, and groups rows whose intervals on those are equal.

    Parameters
    ----------
    drop_noise : bool
        Whether to drop first the fields with one mode and no relation to another, which a reduct
        prefers.
    reduct_tolerance : float
        The share of all pairs of areas that the kept fields may fail to tell apart.
    screen_below : float
        Areas whose typicality on some field is below this take no part in choosing the fields.

    Attributes
    ----------
    selection_ : Selection
        Why each field was kept or dropped.
    """

    drop_noise: bool = True
    reduct_tolerance: float = 0
    screen_below: float = 0

    def check_parameters(self) -> None:
        super().check_parameters()
        self._selector()

    def _selector(self) -> Selector:
        return Selector(
            self.n_clusters,
            self.drop_noise,
            tolerance=self.reduct_tolerance,
            screen_below=self.screen_below,
        )

    def _choose_scaler(self, inputs: Dataset) -> tuple[Scaler, list[Note]]:
        scaler, notes = super()._choose_scaler(inputs)
        self.selection_ = self._selector().select(inputs)
        kept, notes = self.selection_.kept, [*notes, selection_note(self.selection_)]
        values = inputs.table.values[np.ix_(inputs.context > 0, kept)]
        if np.isnan(values).any(axis=1).mean() > MAX_INCOMPLETE:
            kept = np.union1d(kept, replace(self._selector(), reduct=False).select(inputs).kept)
            text = (
                "Many areas have no value in one of the kept fields, so the fields that were "
                "dropped as redundant, or as only faintly related, were clustered on after all."
            )
            notes.append(Note("redundant_kept", text))
        return scaler.narrowed(np.isin(scaler.used, kept)), notes

    def _granulate(self, rows: Rows, data: ScaledData) -> Granules:
        keys = self.selection_.granules[data.areas]
        # An area that lacks most of the dropped fields has no key, and is a granule of its own.
        keys = np.where(keys == 0, np.arange(len(keys), dtype=np.uint64), keys)
        return Granules.from_keys(rows.X, rows.weights, keys).by_content(rows.radius)

    def _granule_equations(
        self, m: float, g: Array, granules: Granules, X: Array, rows: Rows
    ) -> TypicalityEquations:
        """The equations to run on the granules."""
        raise NotImplementedError

    def _fit_granules(
        self, rows: Rows, granules: Granules, m: float, solver: Solver, X: Array
    ) -> Run:
        start, g = self._from_fcm(rows, m, solver)
        equations = replace(
            self._granule_equations(m, g, granules, X, rows), sit_out=self.outlier_below
        )
        return solver.finish(Problem(rows, equations), start.V)

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        super()._set_attributes(run, data, order)
        # A dropped field has no centre, so it gets the mean that the memberships give.
        dropped = np.flatnonzero(np.isin(self.selection_.verdicts, ("noise", "redundant")))
        dropped = np.setdiff1d(dropped, self.fitted_.scaler.used)
        values = data.inputs.table.values[:, dropped]
        Q = np.nan_to_num(self.memberships_.T) ** self.fuzzifier_ * data.inputs.row_weights
        totals = np.maximum(Q @ ~np.isnan(values), 1e-300)
        self.centers_[:, dropped] = Q @ np.where(np.isnan(values), 0, values) / totals


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class GrFPCM(ReductGranular):
    """Zhang's FPCM on the boxes of a reduct's granules."""

    def _granule_equations(
        self, m: float, g: Array, granules: Granules, X: Array, rows: Rows
    ) -> TypicalityEquations:
        order = np.argsort(granules.of_row)
        starts = np.searchsorted(granules.of_row[order], np.arange(len(granules.masses)))
        columns = X.T.take(order, axis=1)
        low, high = (
            rows.backend.asarray(np.ascontiguousarray(end.reduceat(columns, starts, axis=1)))
            for end in (np.minimum, np.maximum)
        )
        return GrFPCMEquations(m, self.eta, g, low=low, high=high)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class AGrIT2FPCM(ReductGranular, IT2FPCM):
    """IT2FPCM on the means of a reduct's granules."""

    uses_scales = True  # to tell which granules sit out a step

    def _granule_equations(
        self, m: float, g: Array, granules: Granules, X: Array, rows: Rows
    ) -> TypicalityEquations:
        return self._equations(m, g)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class GIT2FPCM(Granular, IT2FPCM):
    """IT2FPCM on `n_granules` gravitational granules, from the centres that merging on gives.

    Parameters
    ----------
    n_granules : int, optional
        By default there is one for ten areas, up to 4,000, and at least 20 for each cluster.
    """

    n_granules: int | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.n_granules is not None:
            check_whole(self.n_granules, "The number of granules", self.n_clusters)

    def _granulate(self, rows: Rows, data: ScaledData) -> Granules:
        return gravitational_granules(rows, self.n_clusters, self.n_granules)

    def _fit_granules(
        self, rows: Rows, granules: Granules, m: float, solver: Solver, X: Array
    ) -> Run:
        start = solver.centres
        if start is None:
            each = replace(granules, of_row=np.arange(0))
            start = merge_down(each, self.n_clusters, rows.radius).means
        return solver.finish(
            Problem(rows, self._equations(m, 1.0)), rows.backend.asarray(start[None])
        )


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class PGIT2FPCM(GIT2FPCM):
    """GIT2FPCM, or a better solution that a particle swarm finds on the granules."""

    def _fit_granules(
        self, rows: Rows, granules: Granules, m: float, solver: Solver, X: Array
    ) -> Run:
        first = super()._fit_granules(rows, granules, m, solver, X)
        search = Search(first.problem, rows, self.n_clusters, np.random.default_rng(solver.seed))
        swarmed = solver.finish(first.problem, particle_swarm(search, first.V))
        before, after = (assign(run.problem, run.V)[1] for run in (first, swarmed))
        return replace(
            swarmed if after < before * (1 - 1e-7) else first, search_history=search.history
        )
