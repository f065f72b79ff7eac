"""One object for the whole job: raw columns, variables, weights, clusters, subgroups and names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .checks import Array, FilePath, Frame
from .classification.apply import apply_scheme
from .classification.assignment import Assignment
from .classification.builder import Builder
from .classification.editable import Editable
from .classification.group_counts import planned_as
from .classification.group_texts import ByCode
from .classification.labels import ByName, relabelled
from .classification.model_file import read_scheme, write_scheme
from .classification.other_fields import with_population
from .classification.scheme import Scheme
from .data.areas import AreasLike, as_areas
from .data.variable_table import VariablesLike
from .data.variables import Variable
from .engine.estimator import Estimator
from .errors import NotFittedError
from .notes import Note, warn_of
from .weights.tables import WeightsLike

if TYPE_CHECKING:
    from pandas import DataFrame
else:  # pandas is optional, and `typing.get_type_hints` needs the name
    DataFrame = Frame


@dataclass(eq=False, repr=False)
class AreaClassifier(Builder, Editable):
    """A classification of areas, from raw counts to named groups that apply to other areas too.

    Parameters
    ----------
    variables : list, data frame or path, optional
        Field names, or a variable table with the columns of `Variable`. By default, every field
        of numbers but the population. Text of digits alone is taken for ids. What `assemble`
        gives has its own variables and population.
    population : str, optional
        A field. Populous areas influence their neighbours more, and weigh more in profiles.
    place : str, optional
        A field that names the town or district that each area lies in. Each group's description
        then says where it is found, and reports give typical areas by their places.
    n_clusters : int, list or "auto", default "auto"
        From 2 to 100. "auto" takes the recommended number. A list, such as [8, 21, 52], gives the
        total of each level, and the lower groups go to the parents where they explain most.
    levels : int, default 1
        Up to 3. A level that no other setting covers gets 2.5 times the groups of the one above.
    subgroups : list, optional
        An entry for each lower level, up to two: a number, or a list with one for each parent.
        Subgroups are measured on the same scale as the top level.
    outcomes : list, optional
        Fields or variables that the groups should separate, and that may be missing in some
        areas. The notes give the gain on held-out areas. Applying the model does not need them.
    outcome_base : str, optional
        The field that the outcomes are counts of. By default, the population for those that
        grow with it.
    least_size : int, default 5
        A parent gets fewer subgroups if one would have fewer areas than this.
    preset : {"uk"}, optional
        "uk" is the Output Area Classification's preparation: the inverse hyperbolic sine of each
        variable that has no transform of its own, then scaling by the range.
    scaling : {"auto", "zscore", "range", "robust", None}, default "auto"
        "auto" is the preset's, or else the method's.
    roots : bool, default True
        Whether the spatial mixture takes the square root of each variable that has a denominator
        and no transform. Choosing a preset or a scaling turns it off too.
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
    random_state : int, numpy Generator or RandomState, optional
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

    def fit(
        self,
        areas: AreasLike,
        y: object = None,
        *,
        weights: WeightsLike | None = None,
        context: ArrayLike | None = None,
        flows: AreasLike | None = None,
        distances: AreasLike | None = None,
    ) -> AreaClassifier:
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
        self.assignment_ = self.build(
            as_areas(areas), weights=weights, context=context, flows=flows, distances=distances
        )
        self.scheme_ = self.assignment_.scheme
        warn_of(self.scheme_.notes)
        return self

    def classify(
        self,
        areas: AreasLike,
        *,
        variables: VariablesLike | None = None,
        population: str | None = None,
        check_units: bool = True,
        weights: WeightsLike | None = None,
        context: ArrayLike | None = None,
        flows: AreasLike | None = None,
        distances: AreasLike | None = None,
    ) -> DataFrame:
        """The output fields of other areas, or of another year, with no new fit.

        Parameters
        ----------
        areas : GeoDataFrame or data frame
            With the raw fields that the variables name.
        variables : list, data frame or path, optional
            A variable table that makes some of the variables, by name, from other fields.
        population : str, optional
            The field of population, if it has another name here.
        check_units : bool, default True
            Whether to stop if a variable is plainly in other units than in the fit.
        weights, context, flows, distances
            As in `fit`, for these areas.

        Returns
        -------
        data frame
            On the index of `areas`. Clusters count from 1, as on a map.
        """
        return self.assign(
            areas,
            variables=variables,
            population=population,
            check_units=check_units,
            weights=weights,
            context=context,
            flows=flows,
            distances=distances,
        ).to_frame()

    def assign(
        self,
        areas: AreasLike,
        *,
        variables: VariablesLike | None = None,
        population: str | None = None,
        check_units: bool = True,
        weights: WeightsLike | None = None,
        context: ArrayLike | None = None,
        flows: AreasLike | None = None,
        distances: AreasLike | None = None,
    ) -> Assignment:
        """Classify areas as `classify` does, giving arrays and profiles in place of a frame."""
        scheme, areas = self.fitted_scheme(), as_areas(areas)
        areas.require([population] if population else [])
        found = apply_scheme(
            with_population(scheme, population) if population else scheme,
            areas,
            variables=variables,
            check=check_units,
            weights=weights,
            context=context,
            flows=flows,
            distances=distances,
        )
        warn_of(found.notes)
        return found

    def predict(self, areas: AreasLike, **inputs: Any) -> Array:
        """Top-level labels from 0, with -1 for none. The arguments are those of `classify`."""
        return self.assign(areas, **inputs).top_labels()

    def predict_proba(self, areas: AreasLike, **inputs: Any) -> Array:
        """Top-level memberships that sum to 1. The arguments are those of `classify`."""
        return self.assign(areas, **inputs).top_shares()

    def fit_predict(self, areas: AreasLike, y: object = None, **inputs: Any) -> Array:
        """Fit, and return `labels_`. The arguments are those of `fit`."""
        return self.fit(areas, **inputs).labels_

    def rename(
        self,
        names: ByCode | None = None,
        *,
        descriptions: ByCode | None = None,
        colours: ByCode | None = None,
        labels: ByName | None = None,
        units: ByName | None = None,
        domains: ByName | None = None,
    ) -> AreaClassifier:
        """Change groups' names, descriptions or colours (#0072b2), each by code: 1, "1a", "1a1".

        `labels`, `units` and `domains` are by a variable's name. Draft names follow new labels.
        """
        edited = self.fitted_scheme().edited(names, descriptions, colours)
        self._take_scheme(relabelled(edited, labels, units, domains))
        if hasattr(self, "assignment_"):
            self.assignment_ = self.assignment_.renamed(self.scheme_)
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
            place=scheme.place,
            **planned_as(scheme),
            roots=False,  # the variables have theirs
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
