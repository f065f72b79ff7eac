"""What to call the areas: by the fields that the user chose, or else by the likeliest ones."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ..data.areas import Areas
from .output_fields import find_output_field
from .scheme import Scheme
from .subdivision import format_code
from .whereabouts import own_place

LIKE_AN_ID = re.compile(r"id|fips|(area)?key|geoid\w*|.*(_id|code|\dcd)")
LIKE_A_NAME = re.compile(r"label|title|nom|nombre|nome|naam|名前|名称|.*(name|\dnm)|name.*")
# An area's own name, and not that of its manager or its best customer.
LIKE_AN_AREAS_NAME = re.compile(
    r"label|nom|nombre|nome|naam|名前|名称|name(lsad|_en)?[_\d]*|.*\dnm|(area|geo(graphy)?|county|"
    r"district|ward|tract|zone|region|state|province|town|city|place|suburb|[lm]soa|sa\d|poa)"
    r"[ _]?name[_\d]*"
)
LIKE_A_CODE = re.compile(r"[A-Za-z]{0,4}\d[A-Za-z\d]*")
MAX_FIELDS_TRIED = 6  # fields, each of which is read whole


@dataclass(frozen=True)
class AreaNames:
    """The fields that give each area's id and name."""

    areas: Areas
    id_field: str | None  # without one, a data frame's index or else the row's number
    name_field: str | None
    place_field: str | None = None  # the town or district that an area lies in
    chosen: tuple[str, ...] = ()  # those of the fields that a user gave

    @classmethod
    def from_areas(
        cls,
        areas: Areas,
        id_field: str | None = None,
        name_field: str | None = None,
        spared: Collection[str] = (),
    ) -> "AreaNames":
        """Take the given fields, and guess those that are not given.

        `spared` fields are never guessed, nor are those that a classification added.
        """
        fields = [
            field
            for field in areas.fields
            if field not in spared and not find_output_field(re.sub("_[b-z]$", "", field))
        ]
        texts = [field for field in fields if areas.is_text(field)]
        chosen = tuple(map(areas.field, filter(None, [id_field, name_field])))
        if not name_field:
            names = [field for field in texts if LIKE_A_NAME.fullmatch(field.casefold())]
            name_field = max(
                names[:MAX_FIELDS_TRIED], key=lambda f: len(set(areas.labels(f))), default=None
            )
        if not id_field:
            ids = [field for field in fields if LIKE_AN_ID.fullmatch(field.casefold())]
            others = [field for field in texts if field not in (*ids, name_field)]
            # An area in several parts repeats its id.
            id_field = next(
                (
                    field
                    for field in (*ids, *others)[:MAX_FIELDS_TRIED]
                    if len(set(areas.labels(field))) >= len(areas) * (0.5 if field in ids else 1)
                ),
                None,
            )
        found = (field and areas.field(field) for field in (id_field, name_field))
        return cls(areas, next(found), next(found), chosen=chosen)

    def for_the_public(self) -> "AreaNames":
        """Drop a guessed field, unless it plainly holds the areas' own codes or names."""
        code, name = self.id_field or "", self.name_field or ""
        is_name = LIKE_AN_AREAS_NAME.fullmatch(name.casefold()) and any(
            letter.isalpha() for cell in self.names() or () for letter in str(cell or "")
        )
        is_code = LIKE_AN_ID.fullmatch(code.casefold()) or all(
            LIKE_A_CODE.fullmatch(str(cell)) for cell in self.ids() if cell
        )
        return replace(
            self,
            id_field=self.id_field if is_code or code in self.chosen else None,
            name_field=name if is_name or name in self.chosen else None,
        )

    def ids(self) -> list[object]:
        """List each row's id."""
        if self.id_field:
            return self.areas.labels(self.id_field)
        index = self.areas.index
        return list(range(1, len(self.areas) + 1) if index is None else index)

    def names(self) -> list[object] | None:
        """List each row's name, or give None if there is no field of names."""
        return self.areas.labels(self.name_field) if self.name_field else None

    def placed(self, scheme: Scheme | None) -> "AreaNames":
        """Add the field of places that a classification remembers, if the areas have it."""
        return replace(self, place_field=own_place(scheme, self.areas))

    def places(self) -> list[object] | None:
        """List each row's place, or give None if there is no field of places."""
        return self.areas.labels(self.place_field) if self.place_field else None

    def spelled(self, rows: Sequence[int], by_place: bool = False) -> list[str]:
        """Name some rows for a reader, as in "Clarke County, Georgia (13059)".

        With `by_place` and a field of places, codes are left out. An area without a name is then
        "part of Leeds", or "".
        """
        ids, names, places, found = self.ids(), self.names(), self.places(), []
        sizes = Counter(places if by_place and places else ())
        for row in rows:
            code, name = ids[row], names and names[row]
            if place := format_code(places and places[row]):
                name = "" if name == code else format_code(name)
                if not name and places and sizes[places[row]] > 1:
                    place = f"part of {place}"
                name = name if place in name else ", ".join(filter(None, [name, place]))
            if by_place and places:
                found.append(format_code(name))
                continue
            code = int(code) if isinstance(code, float) and code.is_integer() else code
            if code is None or (not self.id_field and isinstance(code, int)):
                found.append(str(name or f"Row {row + 1 if code is None else code}"))
            else:
                found.append(f"{name} ({code})" if name and name != code else str(code))
        return found
