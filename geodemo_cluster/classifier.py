"""One object for the whole job: raw columns, variables, weights, clusters, subgroups and names."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .applying import apply_scheme
from .areas import AreasLike, as_areas
from .assignment import Assignment
from .checks import Array, FilePath
from .engine.estimator import Estimator
from .errors import NotFittedError
from .model_file import read_scheme, write_scheme
from .notes import GeoDemoWarning, Note
from .plan import Plan
from .scheme import ByCode, Scheme
from .variables import Variable

if TYPE_CHECKING:
    from pandas import DataFrame


class AreaClassifier(Plan):
    """A classification of areas, from raw counts to named groups that apply to other areas too.

    Parameters
    ----------
    variables : list, data frame or path, optional
        Field names, or a variable table with the columns of `Variable`. By default, every field
        of numbers but the population. Text of digits alone is taken for ids.
    population : str, optional
        A field. Populous areas influence their neighbours more, and weigh more in profiles.
    n_clusters : int or "auto", default "auto"
        From 2 to 100. "auto" takes the recommended number.
    subgroups : list, optional
        An entry for each lower level, up to two: a number, or a list with one for each parent.
        Subgroups are measured on the same scale as the top level.
    least_size : int, default 5
        A parent gets fewer subgroups if one would have fewer areas than this.
    preset : {"uk"}, optional
        "uk" is the Output Area Classification's preparation: the inverse hyperbolic sine of each
        variable that has no transform of its own, then scaling by the range.
    scaling : {"auto", "zscore", "range", "robust", None}, default "auto"
        "auto" is the preset's, or else the method's.
    method : estimator, optional
        Such as `FGWC()` or `KMeans()`. Its own `n_clusters` is not used.
    neighbourhood : Neighbourhood or str, optional
        Or only its kind, such as "queen". By default, the method's own.
    context : Context, optional
        Which areas matter. The others get no cluster.
    centres : data frame, optional
        Published centres to use instead of fitting any: a column for each variable, and optionally
        `cluster` (1, 1a, 1a1), `name`, `description` and `colour`. `fit` then only learns the
        scaling, and the default method is `KMeans()`.
    centre_units : {"real", "scaled"}, default "real"
        Whether `centres` are in the variables' own units, or transformed and scaled.
    no_data, real_values : str, optional
        Values, between semicolons, that mean "missing", and that only look as if they did.
    decimal_mark : {".", ","}, optional
        For numbers in text that could be read either way.
    every_row : bool, default False
        Treats totals, empty areas and the repeated parts of an area as areas like any other.
    reading : Reading, optional
        The codes and decimal marks found in an earlier fit, which then hold for this one too.
    random_state : int, optional
        Replaces the method's seed.

    Attributes
    ----------
    n_clusters_ : int
    labels_ : ndarray of shape (n_rows,)
        The top level's, from 0 as with the estimators, and -1 for none.
    result_ : data frame
        The output fields of the fitted areas, as `classify` gives them.
    groups_ : data frame
        A row for each group of every level: its name, colour, size and centre in real units.
    variables_ : list of Variable
    method_ : estimator
        The top level's, fitted to the transformed variables.
    notes_ : list of Note
    scheme_ : Scheme
        All that a model file stores.

    Examples
    --------
    >>> import pandas
    >>> areas = pandas.DataFrame({"flats": [1, 2, 40, 45], "homes": [50, 50, 50, 50]})
    >>> table = [Variable("flats", "Flats", numerator="flats", denominator="homes")]
    >>> classifier = AreaClassifier(table, n_clusters=2).fit(areas)
    >>> sorted(classifier.groups_["flats"].round(6))
    [3.0, 85.0]
    >>> classifier.rename({1: "Suburbs", 2: "Centre"}).classify(areas).shape[0]
    4
    """

    def fit(self, areas: AreasLike, y: object = None, **inputs: Any) -> AreaClassifier:
        """Build the classification.

        Parameters
        ----------
        areas : GeoDataFrame, or a data frame if geography is not wanted
        y : ignored
        weights : Weights or libpysal graph, optional
            In place of the neighbourhood.
        context : array of shape (n_rows,), optional
            Each area's relevance, from 0 to 1.
        flows, distances : data frame, optional
            With `origin`, `destination` and a value, or square with ids down the first column.

        Returns
        -------
        AreaClassifier
        """
        self.assignment_ = self.build(as_areas(areas), **inputs)
        self.scheme_ = self.assignment_.scheme
        _warn(self.scheme_.notes)
        return self

    def classify(self, areas: AreasLike, *, check_units: bool = True, **inputs: Any) -> DataFrame:
        """The output fields of other areas, or of another year, with no new fit.

        Parameters
        ----------
        areas : GeoDataFrame or data frame
            With the raw fields that the variables name.
        check_units : bool, default True
            Whether to stop if a variable is plainly in other units than in the fit.
        weights, context, flows, distances
            As in `fit`, for these areas.

        Returns
        -------
        data frame
            On the index of `areas`. Clusters count from 1, as on a map.
        """
        return self.assign(areas, check_units=check_units, **inputs).to_frame()

    def assign(self, areas: AreasLike, *, check_units: bool = True, **inputs: Any) -> Assignment:
        """`classify`, with arrays and profiles in place of a data frame."""
        found = apply_scheme(self.fitted_scheme(), as_areas(areas), check=check_units, **inputs)
        _warn(found.notes)
        return found

    def predict(self, areas: AreasLike, **inputs: Any) -> Array:
        """Top-level labels from 0, with -1 for none. The arguments are those of `classify`."""
        return self.assign(areas, **inputs).top_labels()

    def predict_proba(self, areas: AreasLike, **inputs: Any) -> Array:
        """Top-level memberships that sum to 1. The arguments are those of `classify`."""
        return self.assign(areas, **inputs).top_shares()

    def fit_predict(self, areas: AreasLike, y: object = None, **inputs: Any) -> Array:
        """`fit`, and then `labels_`."""
        return self.fit(areas, **inputs).labels_

    def rename(
        self,
        names: ByCode | None = None,
        *,
        descriptions: ByCode | None = None,
        colours: ByCode | None = None,
    ) -> AreaClassifier:
        """Change groups' names, descriptions or colours (#0072b2), each by code: 1, "1a", "1a1"."""
        self.scheme_ = self.fitted_scheme().edited(names, descriptions, colours)
        if hasattr(self, "assignment_"):
            self.assignment_ = replace(self.assignment_, scheme=self.scheme_)
        return self

    def save(self, path: FilePath) -> None:
        """Write a model file, which QGIS reads too."""
        write_scheme(self.fitted_scheme(), path)

    @classmethod
    def load(cls, path: FilePath) -> AreaClassifier:
        """From a model file of any version, saved in Python or in QGIS."""
        return cls.from_scheme(read_scheme(path))

    @classmethod
    def from_scheme(cls, scheme: Scheme) -> AreaClassifier:
        """Fitted, and with the settings that would fit it again."""
        top, *lower = scheme.levels
        first = next((level for level in scheme.levels if level.method), top)
        method = first.method and first.method.clone(scaling=scheme.scaling)
        classifier = cls(
            [
                v
                for v in scheme.variables
                if v.name in (first.variables or [v.name]) or not v.weight
            ],
            population=scheme.population,
            n_clusters=len(top.groups),
            subgroups=[level.method.n_clusters for level in lower if level.method] or None,
            least_size=max((level.least_size for level in lower), default=0) or cls.least_size,
            method=method,
            neighbourhood=first.neighbourhood,
            context=scheme.context,
            no_data=scheme.reading.no_data,
            real_values=scheme.reading.real_values,
            decimal_mark=scheme.reading.decimal_mark,
            every_row=scheme.reading.every_row,
            reading=scheme.reading,
        )
        classifier.scheme_ = scheme
        return classifier

    @property
    def n_clusters_(self) -> int:
        return len(self.fitted_scheme().levels[0].groups)

    @property
    def variables_(self) -> list[Variable]:
        return list(self.fitted_scheme().variables)

    @property
    def method_(self) -> Estimator | None:
        return self.fitted_scheme().levels[0].models.get("")

    @property
    def notes_(self) -> list[Note]:
        return list(self.fitted_scheme().notes)

    @property
    def groups_(self) -> DataFrame:
        return self.fitted_scheme().to_frame()

    @property
    def labels_(self) -> Array:
        return self.fitted_assignment().top_labels()

    @property
    def result_(self) -> DataFrame:
        return self.fitted_assignment().to_frame()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scheme_")

    def fitted_scheme(self) -> Scheme:
        """`scheme_`, or a `NotFittedError`."""
        if not hasattr(self, "scheme_"):
            raise NotFittedError("This AreaClassifier has not been fitted yet. Call fit.")
        return self.scheme_

    def fitted_assignment(self) -> Assignment:
        """The fitted areas' groups and profiles."""
        self.fitted_scheme()
        if not hasattr(self, "assignment_"):
            raise NotFittedError("A model file holds no areas. Call classify or predict on some.")
        return self.assignment_


def _warn(notes: Sequence[Note]) -> None:
    for note in notes:
        if note.warning:
            warnings.warn(note.text, GeoDemoWarning, stacklevel=3)
