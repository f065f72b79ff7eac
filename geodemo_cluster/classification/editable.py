"""The methods with which an `AreaClassifier` is edited after its fit."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..data.areas import AreasLike
from ..errors import InputError
from ..notes import warn_of
from .assignment import Assignment
from .edit import merge_groups, move_areas, split_group
from .edit_steps import Code
from .matching import carry_names
from .scheme import Scheme

Self = TypeVar("Self", bound="Editable")


class Editable:
    """The part of a classifier that merges and splits groups, moves areas, and undoes that."""

    scheme_: Scheme
    assignment_: Assignment
    # For each edit, the attributes before it and the classification after it.
    _edits: tuple[tuple[dict[str, Any], Scheme], ...] = ()

    def assign(self, areas: AreasLike) -> Assignment:
        raise NotImplementedError

    def fitted_assignment(self) -> Assignment:
        raise NotImplementedError

    def merge(self: Self, codes: Sequence[Code], *, areas: AreasLike | None = None) -> Self:
        """Make one group of several with one parent, such as [1, 3] or ["2a", "2c"].

        It keeps the name and the colour of the first one that you named, or else coloured, or else
        listed. The groups beside it are numbered again. A classifier that was loaded from a file
        needs `areas`, by which to describe the group.
        """
        return self._take(merge_groups(self._areas_to_edit(areas), codes))

    def split(self: Self, code: Code, *, areas: AreasLike | None = None) -> Self:
        """Divide a group in two. The smaller half takes the next free code.

        A classifier that was loaded from a file needs the `areas` to divide.
        """
        return self._take(split_group(self._areas_to_edit(areas), code))

    def move(self: Self, rows: ArrayLike, code: Code) -> Self:
        """Put some of the fitted areas into a group, in `result_` and the groups' figures.

        `rows` has true or false for each row, or lists labels of the frame's index.
        """
        found, chosen = self.fitted_assignment(), np.atleast_1d(rows)
        areas = found.observed.areas
        if chosen.dtype == bool and chosen.shape != (len(areas),):
            raise InputError(f"rows needs true or false for each of the {len(areas):,} rows.")
        if chosen.dtype != bool:
            index = list(range(len(areas)) if areas.index is None else areas.index)
            if absent := (wanted := set(chosen.tolist())) - set(index):
                raise InputError(f"The index of the areas has no {absent.pop()!r}.")
            chosen = np.array([label in wanted for label in index])
        return self._take(move_areas(found, np.flatnonzero(chosen), code))

    def take_names(self: Self, earlier: "Editable") -> Self:
        """Take names, descriptions and colours from another classification of the same areas.

        Two groups match if each has most of the other's areas. Names that find no match are
        warned of. An `earlier` one that was loaded from a file is applied to these areas.
        """
        found = self.fitted_assignment()
        old = getattr(earlier, "assignment_", None) or earlier.assign(found.observed.areas)
        mine, theirs = found.observed.areas.index, old.observed.areas.index
        if mine is not None and theirs is not None and list(mine) != list(theirs):
            old = earlier.assign(found.observed.areas)
        labels = {
            number: np.append(own, -1)[old.observed.stand_ins] for number, own in old.labels.items()
        }
        carried, note = carry_names(found, old.scheme, labels)
        warn_of([note])
        return self._take(carried)

    def undo(self: Self) -> Self:
        """Take back the last merge, split, move or change of names since the fit or the load."""
        if not self._edits or self._edits[-1][1] is not self.scheme_:
            raise InputError("There is no edit to undo.")
        vars(self).pop("assignment_", None)
        vars(self).update(self._edits[-1][0])
        self._edits = self._edits[:-1]
        return self

    def _areas_to_edit(self, areas: AreasLike | None) -> Assignment:
        if areas is None and hasattr(self, "scheme_") and not hasattr(self, "assignment_"):
            raise InputError("A model file holds no areas. Give some as areas=.")
        return self.fitted_assignment() if areas is None else self.assign(areas)

    def _take(self: Self, found: Assignment) -> Self:
        self._take_scheme(found.scheme)
        self.assignment_ = found
        return self

    def _take_scheme(self, scheme: Scheme) -> None:
        """Take an edited classification, and remember what undoing that needs."""
        before = {key: own for key, own in vars(self).items() if key in ("scheme_", "assignment_")}
        is_same_fit = self._edits and self._edits[-1][1] is self.scheme_
        self._edits = (*(self._edits if is_same_fit else ()), (before, scheme))
        self.scheme_ = scheme
