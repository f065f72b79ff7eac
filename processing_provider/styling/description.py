"""What a result layer knows about itself: its classification, and the fields that hold it.

It is saved with the style, as the JSON of a model file with one more key, `layer`.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from qgis.core import QgsExpression, QgsVectorLayer

from ...geodemo_cluster.checks import check_number
from ...geodemo_cluster.classification import (
    FORMAT_VERSION,
    Group,
    Scheme,
    check_format_version,
    membership_keys,
    read_version1_layer,
    reporting_damage,
    scheme_from_stored,
    scheme_to_stored,
)
from ..layer_names import name_of
from ..resources import tr

PROPERTY = "geodemo/result"
MAX_PLAIN, MAX_UNPACKED = 300_000, 100_000_000  # characters


@dataclass(frozen=True)
class RunSettings:
    """What the run that made a result was given, with which to open its dialog again."""

    algorithm: str
    values: dict[str, Any]  # by parameter
    tables: dict[str, str]  # the names of other layers, by parameter
    variables: list[dict[str, Any]]  # of its table or its input's proposal, as a model stores them

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "RunSettings":
        tables = {str(name): str(layer) for name, layer in stored["tables"].items()}
        values, variables = dict(stored["values"]), list(map(dict, stored["variables"]))
        return cls(str(stored["algorithm"]), values, tables, variables)


@dataclass(frozen=True, eq=False)
class Description:
    """A result layer's classification, and the fields that hold it.

    Its `clusters` and `fields` are those of one level. `at` gives another's.
    """

    scheme: Scheme
    # By level: the top level's name for each added field -> its name in this layer. So `cluster`
    # and `cl_name` are any level's code and name.
    added: Mapping[int, Mapping[str, str]]
    level: int  # that the views draw
    method: str = ""
    area_count: int = 0  # the layer's features, less any totals, headers and further parts
    least_certainty: float = 0  # the views grey out areas whose `u_max` is lower
    shares_style_file: bool = False  # with another layer, so no .qml may be written
    run: RunSettings | None = None
    revision: int = 0  # counts the edits, so that a project can tell that its file has later ones

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Description) and self.text == other.text

    @property
    def fields(self) -> Mapping[str, str]:
        return self.added.get(self.level, {})

    @property
    def clusters(self) -> tuple[Group, ...]:
        return self.scheme.level(self.level).groups

    @property
    def membership_keys(self) -> list[str]:
        """The key of each cluster's membership, which `fields` may lack."""
        by_order = [f"u_{number}" for number in self.scheme.cluster_numbers]
        is_top = self.level == self.scheme.levels[0].number
        return membership_keys(self.clusters, self.fields) or by_order * is_top

    @property
    def variables(self) -> list[str]:
        """The labels of the variables."""
        return [variable.title for variable in self.scheme.variables]

    @property
    def u_max_name(self) -> str:
        """What to call the field `u_max`. Only a calibrated membership is called a certainty."""
        is_calibrated = self.scheme.gives_probabilities(self.level)
        return tr("Certainty") if is_calibrated else tr("Highest membership")

    @property
    def unclassified(self) -> int:
        return max(self.area_count - sum(cluster.size for cluster in self.clusters), 0)

    def at(self, level: int) -> "Description":
        return replace(self, level=level)

    def column(self, standard_name: str) -> str:
        """An added field, quoted for an expression."""
        return QgsExpression.quotedColumnRef(self.fields[standard_name])

    def within(self, layer: QgsVectorLayer) -> "Description":
        """Return a copy without the fields that have since been removed or renamed in a layer."""
        names = set(layer.fields().names())
        added = {
            level: {key: name for key, name in fields.items() if name in names}
            for level, fields in self.added.items()
        }
        return replace(self, added=added)

    def level_of(self, field: str) -> int | None:
        """The level whose codes a field holds."""
        for level, fields in self.added.items():
            if field.lower() in (fields.get(key, "").lower() for key in ("cluster", "code")):
                return level
        return None

    def verified_scheme(self) -> Scheme:
        """Return the classification with its models tried, which showing a layer does not need."""
        with reporting_damage(tr("The classification saved with the layer")):
            return scheme_from_stored(json.loads(self.text))

    @cached_property
    def text(self) -> str:
        """The description as JSON."""
        layer = {
            "fields": {str(level): dict(fields) for level, fields in self.added.items()},
            "level": self.level,
            "method": self.method,
            "areas": self.area_count,
            "least_certainty": self.least_certainty,
            "shares_style_file": self.shares_style_file,
            "run": self.run and asdict(self.run),
            "revision": self.revision,
        }
        return json.dumps(scheme_to_stored(self.scheme) | {"layer": layer}, separators=(",", ":"))

    @cached_property
    def stored_text(self) -> str:
        """The JSON that is stored with the style, in which a long description is compressed.

        Qt's time to write an XML attribute grows with its length times its quotation marks.
        """
        if len(self.text) <= MAX_PLAIN:
            return self.text
        packed = base64.b64encode(zlib.compress(self.text.encode(), 1)).decode()
        return json.dumps({"version": FORMAT_VERSION, "zlib": packed})

    def store(self, layer: QgsVectorLayer) -> None:
        layer.setCustomProperty(PROPERTY, self.stored_text)

    @classmethod
    def from_layer(cls, layer: QgsVectorLayer) -> "Description | None":
        """Read a layer's description, or return None if the layer is not a result."""
        return cls.from_text(layer.customProperty(PROPERTY), layer)

    @classmethod
    def from_text(cls, text: str | None, layer: QgsVectorLayer) -> "Description | None":
        """Read the description that one of a layer's styles holds, if it has one."""
        if not text:
            return None
        with reporting_damage(
            tr("The description saved with the style of '{}'").format(name_of(layer))
        ):
            return _parse(text)


@lru_cache(4)
def _parse(text: str) -> Description:
    stored = json.loads(text)
    check_format_version(stored["version"])
    if "zlib" in stored:
        stored = json.loads(_unpacked(stored["zlib"]))
    if stored["version"] == 1:
        scheme = read_version1_layer(stored)
        (level,) = scheme.levels
        count = stored.get("unclassified", 0) + sum(group.size for group in level.groups)
        stored |= {
            "fields": {level.number: stored["fields"]},
            "level": level.number,
            "areas": count,
        }
    else:
        scheme, stored = scheme_from_stored(stored, verify=False), stored["layer"]
    added = {
        scheme.level(int(level)).number: {str(key): str(name) for key, name in fields.items()}
        for level, fields in stored["fields"].items()
    }
    return Description(
        scheme,
        added,
        scheme.level(stored["level"]).number,
        str(stored["method"]),
        int(stored["areas"]),
        check_number(stored.get("least_certainty", 0), "Its least certainty", 0, 1),
        bool(stored.get("shares_style_file")),
        RunSettings.from_stored(stored["run"]) if stored.get("run") else None,
        int(stored.get("revision", 0)),
    )


def _unpacked(packed: str) -> bytes:
    try:
        return zlib.decompressobj().decompress(base64.b64decode(packed), MAX_UNPACKED)
    except zlib.error as error:
        raise ValueError(error) from None
