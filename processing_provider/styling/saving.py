"""Saving a style as a layer's default. That survives dialogs, batches, models and qgis_process."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from qgis.core import Qgis, QgsProviderRegistry, QgsVectorFileWriter, QgsVectorLayer

from ...geodemo_cluster import Note
from ..layers.places import Place, place_of_layer
from ..layers.staging import Staged
from ..resources import tr
from .description import Description
from .documents import StyleDocument
from .views import faded_name, redescribe, views_of

STYLE_NAME = "GeoDemo Cluster"  # of a style that is no view; also the comment on all our styles
NO_SLD = "<StyledLayerDescriptor/>"  # PostgreSQL takes only well-formed XML


def save_style(layer: QgsVectorLayer) -> str:
    """Save a layer's style into its database, or as a .qml beside its file. Returns any error."""
    sidecar = style_file(layer)
    if sidecar is not None:
        return _save_beside(layer, sidecar)
    return _save_in_database(layer) if _stores_styles(layer) else ""


def saved_description(layer: QgsVectorLayer) -> Description | None:
    """Read the description that is saved with a layer's data, if there is one."""
    styles = []
    if (sidecar := style_file(layer)) is not None:
        with suppress(OSError):
            styles = [sidecar.read_text("utf-8", "replace")]
    elif _stores_styles(layer):
        own, ids, _, comments, _ = layer.listStylesInDatabase()
        ours = (
            each
            for each, comment in zip(ids[: max(own, 0)], comments, strict=False)
            if comment == STYLE_NAME
        )
        styles = [layer.getStyleFromDatabase(each)[0] for each in ours]
    texts = (StyleDocument(style).description_text() for style in styles if "geodemo/" in style)
    return Description.from_text(next(filter(None, texts), None), layer)


@contextmanager
def saving_styles(outputs: Collection[Staged], inputs: Collection[Place]) -> Iterator[list[Note]]:
    """Save the styles of outputs that the block puts in place.

    A file takes its style along, and a table gets it afterwards.

    At the end, the list has a note on each style that could not be saved.
    """
    styled = [staged for staged in outputs if staged.destination.place and staged.is_styled()]
    errors = [_save_with_file(staged, inputs) for staged in styled if not staged.place.table]
    for staged in outputs:
        if staged.layer is not None and staged.place.is_file and staged not in styled:
            staged.obsolete += _own_style_file(Path(staged.place.container))
    notes: list[Note] = []
    yield notes
    errors += [save_style(staged.reopen()) for staged in styled if staged.place.table]
    text = tr(
        "The style was not saved: {} Without it, the file does not remember its classification or "
        "how its fields were prepared."
    )
    notes += [
        Note("style", text.format(error.rstrip(".") + "."), True) for error in errors if error
    ]


def save_style_of_copy(layer: QgsVectorLayer, original: Place | None) -> str:
    """Save the style of a copy that QGIS wrote, and return any error.

    A .qml that the user made stays.
    """
    if (sidecar := style_file(layer)) is not None:
        if sidecar.is_file() and not _is_result_style(sidecar):
            return tr("{} is a style of your own, which would be replaced.").format(sidecar)
        path = Path(str(place_of_layer(layer)))
        if error := _spare_shared_style(path, layer, [original] if original else []):
            return error
    return save_style(layer)


def _save_with_file(staged: Staged, inputs: Collection[Place]) -> str:
    """Save a staged file's style, or return an error if its .qml is another layer's too."""
    if error := _spare_shared_style(Path(staged.place.container), staged.layer, inputs):
        return error
    with staged.writing():
        if error := save_style(staged.layer):
            raise RuntimeError(error)
    return ""


def _spare_shared_style(path: Path, layer: QgsVectorLayer, inputs: Collection[Place]) -> str:
    """If its .qml is another layer's too, tell the Explorer so and return an error."""
    if _stores_styles(layer) or not _is_shared(path, layer, inputs):
        return ""
    if (description := Description.from_layer(layer)) is not None:
        redescribe(layer, description, replace(description, shares_style_file=True))
    return _would_restyle_another(path.with_suffix(".qml"))


def _is_shared(path: Path, layer: QgsVectorLayer, inputs: Collection[Place]) -> bool:
    """Whether its .qml is also the style of an input, or of a layer in another format."""
    sidecar = path.with_suffix(".qml")
    of_inputs = (Path(place.container).with_suffix(".qml") for place in inputs if place.is_file)
    if sidecar in map(Path.resolve, of_inputs):
        return True
    if not (sidecar.is_file() and _has_namesake(path)):
        return False
    return not (layer.isSpatial() and _is_result_style(sidecar))


def _own_style_file(path: Path) -> list[Path]:
    """The .qml of the result that lies at `path`, unless a layer of another format may use it."""
    sidecar = path.with_suffix(".qml")
    return [sidecar] if _is_result_style(sidecar) and not _has_namesake(path) else []


def _has_namesake(path: Path) -> bool:
    """Whether a layer of the same name, in another format, lies beside this file."""
    own = path.suffix.lower().replace(".dbf", ".shp")
    endings = {f".{ending}" for ending in QgsVectorFileWriter.supportedFormatExtensions()}
    return any(path.with_suffix(ending).is_file() for ending in endings - {own, ".dbf"})


def _is_result_style(sidecar: Path) -> bool:
    return sidecar.is_file() and b"geodemo/" in sidecar.read_bytes()


def style_file(layer: QgsVectorLayer) -> Path | None:
    """Return the path of a layer's .qml, or None if it does not keep its style in one."""
    if _stores_styles(layer):
        return None
    place = place_of_layer(layer)
    return Path(place.container).with_suffix(".qml") if place and place.is_file else None


def _stores_styles(layer: QgsVectorLayer) -> bool:
    capabilities = layer.dataProvider().styleStorageCapabilities()
    return bool(capabilities & Qgis.ProviderStyleStorageCapability.SaveToDatabase)


def _styles(layer: QgsVectorLayer, with_views: bool) -> dict[str, str]:
    """Return the styles to save, by name and with the default first.

    Whichever view is on show, a file opens in the first.
    """
    style, description = StyleDocument.from_layer(layer), Description.from_layer(layer)
    if description is None:
        manager = layer.styleManager()
        shown = manager.currentStyle()
        others = [name for name in manager.styles() if name != shown and with_views]
        first = {shown if others else STYLE_NAME: style.text()}
        return first | {name: manager.style(name).xmlData() for name in others}
    ungreyed = replace(description, least_certainty=0)
    style.set_description(ungreyed)
    views, shown = views_of(layer, ungreyed), layer.styleManager().currentStyle()
    faded = faded_name(layer)
    if shown in views and (shown != faded or description.least_certainty):
        views[faded].drawn_in(style)
    styles = {faded if shown in views else STYLE_NAME: style.text()}
    for name, view in views.items():
        if with_views and view.cluster is None and name not in styles:
            styles[name] = view.style(style)
    return styles


def _would_restyle_another(sidecar: Path) -> str:
    return tr("{} would restyle another layer, which has the same name.").format(sidecar)


def _save_beside(layer: QgsVectorLayer, sidecar: Path) -> str:
    description = Description.from_layer(layer)
    if description is not None and description.shares_style_file:
        return _would_restyle_another(sidecar)
    (style,) = _styles(layer, with_views=False).values()
    try:
        sidecar.write_text(style, encoding="utf-8")
    except OSError as error:
        return f"{sidecar}: {error.strerror}"
    return ""


def _save_in_database(layer: QgsVectorLayer) -> str:
    styles = _styles(layer, with_views=True)
    own, ids, names, comments, _ = layer.listStylesInDatabase()
    for style_id, name, comment in list(zip(ids, names, comments, strict=True))[: max(own, 0)]:
        if comment == STYLE_NAME and name not in styles:  # left by an earlier result in this table
            layer.deleteStyleFromDatabase(style_id)
    registry, source = QgsProviderRegistry.instance(), (layer.providerType(), layer.source())
    for order, (name, style) in enumerate(styles.items()):
        if not registry.saveStyle(*source, style, NO_SLD, name, STYLE_NAME, "", order == 0, ""):
            return tr("the file or database is read-only, or in use.")
    return ""
