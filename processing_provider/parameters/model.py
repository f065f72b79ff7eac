"""A saved classification as an input: a model file, or a result layer in its place."""

from dataclasses import dataclass, replace

from ...geodemo_cluster import InputError
from ...geodemo_cluster.classification import Scheme, read_scheme, with_typed_edits
from ...geodemo_cluster.data import FrameAreas
from ..job import Job
from ..layer_names import name_of
from ..resources import tr
from ..result_fields import read_cells, telling_fields
from ..styling.description import Description
from .input_kinds import FileOrLayer, Layer
from .kinds import Parameter

MODEL_FILTER = tr("GeoDemo models (*.json)")


@dataclass(frozen=True)
class SavedClassification:
    """Two parameters that give one classification: as a model file, or as a result layer."""

    file: FileOrLayer
    layer: Layer

    @property
    def declared(self) -> tuple[Parameter, ...]:
        return self.file, self.layer

    def value(self, job: Job) -> Scheme | None:
        """Read the classification, or return None if none was given. For the main thread."""
        given = [each.name for each in self.declared if job.has(each.name)]
        if len(given) > 1:
            raise InputError(tr("Give a model file or a result layer, not both."))
        if not given:
            return None
        is_json = str(job.given(given[0])).lower().endswith(".json")
        layer = None if is_json else job.styled_layer(given[0])
        if layer is None:
            return read_scheme(str(job.given(given[0])))
        description = Description.from_layer(layer)
        if description is None:
            text = tr("'{}' is not a result of this plugin, or has lost the style that says so.")
            raise InputError(text.format(name_of(layer)))
        if not any(level.method for level in description.scheme.levels):
            text = tr("'{}' is from release 0.1, whose layers hold no model. Give its model file.")
            raise InputError(text.format(name_of(layer)))
        scheme, own = description.verified_scheme(), description.within(layer)
        if not (names := telling_fields(own)):
            return scheme
        _, cells = read_cells(layer, layer.fields(), names)
        scheme, notes = with_typed_edits(scheme, FrameAreas(cells), own.added)
        job.note(notes)
        return scheme


MODEL = SavedClassification(
    FileOrLayer(
        "MODEL",
        tr("Model file"),
        tr("A model file that was saved here or in Python, or the file of a result layer."),
        file_filter=f"{MODEL_FILTER};;{tr('Result layers')} (*.*)",
        optional=True,
    ),
    Layer(
        "MODEL_LAYER",
        tr("Or a result layer as the model"),
        tr("A result holds its whole classification, with any names that were given or typed."),
        optional=True,
    ),
)
TEMPLATE = SavedClassification(
    replace(
        MODEL.file,
        label=tr("Take the method and its settings from a model"),
        help=tr("It replaces the choice of method. Settings that you give still override its own."),
        advanced=True,
    ),
    replace(MODEL.layer, advanced=True),
)
