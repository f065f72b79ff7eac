"""The menu, the toolbar button and the panel: adding them to the desktop, and taking them away."""

import html
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from qgis import processing
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingModelAlgorithm,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QMenu, QWidget

from ..geodemo_cluster import InputError
from ..processing_provider.layers.columns import distinct_names
from ..processing_provider.layers.places import is_scratch
from ..processing_provider.project_results import is_emptied, is_result, layers_by_likelihood
from ..processing_provider.provider import example_models
from ..processing_provider.publishing.folder import documents_beside
from ..processing_provider.publishing.project import COPY_OF
from ..processing_provider.rebuilding import REBUILD as REBUILT
from ..processing_provider.resources import icon_named, plugin_icon, tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.views import list_views
from .accelerators import accelerators_page
from .docking import RoomKeeper
from .editing import catch_up, outline
from .explorer import Explorer
from .keeping import CopyDescriber
from .models import open_in_designer, own_copy
from .new_results import NewResultWatcher
from .pages import README, PageWindow
from .result import usable_description
from .sample import GEORGIA, LEICESTER, Sample, suggested_parameters, suggested_tables
from .steps import ASSEMBLE, BUILD, PUBLISH, REBUILD, REPORT, SAMPLE
from .variables.editor import TableEditor, proposed_variables
from .variables.project_tables import areas_and_table, set_variable_table

TITLE = "GeoDemo Cluster"


class Desktop(QObject):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface = iface
        self._windows: list[QWidget] = []
        self.explorer = Explorer(iface.mainWindow())
        self.explorer.hide()
        self.explorer.warned.connect(self._warn)
        self.explorer.dialog_wanted.connect(self.open_dialog)
        iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.explorer)
        RoomKeeper(iface.mainWindow(), self.explorer)
        steps, theme = self.explorer.steps, QgsApplication.getThemeIcon
        steps.actions[SAMPLE].triggered.connect(partial(self.load_sample, LEICESTER))
        steps.actions[ASSEMBLE].triggered.connect(self.assemble)
        steps.actions[BUILD].triggered.connect(self.build)
        self.menu = QMenu(TITLE, iface.mainWindow())
        self.menu.setIcon(plugin_icon())
        self._toggle = self.menu.addAction(icon_named("explorer"), tr("Cluster Explorer"))
        self._toggle.setCheckable(True)
        self.explorer.setToggleVisibilityAction(self._toggle)
        self.menu.addSeparator()
        self.menu.addAction(steps.actions[ASSEMBLE])
        self._add(theme("mActionOpenTable.svg"), tr("Edit the variables…"), self.edit_variables)
        self.menu.addActions([steps.actions[key] for key in (BUILD, REBUILD, REPORT, PUBLISH)])
        self.menu.addMenu(steps.uses)
        self.menu.addSeparator()
        self.menu.addAction(steps.actions[SAMPLE])
        load_georgia = partial(self.load_sample, GEORGIA)
        self._add(theme("mActionAddOgrLayer.svg"), tr("Load the Georgia sample"), load_georgia)
        examples = self.menu.addMenu(theme("processingModel.svg"), tr("Edit an example model"))
        for model in example_models():
            examples.addAction(model.name()).triggered.connect(partial(self.edit_model, model))
        self._add(theme("mActionOptions.svg"), tr("Accelerators"), self.show_accelerators)
        self._add(theme("mActionHelpContents.svg"), tr("Help"), self.show_help)
        iface.pluginMenu().addMenu(self.menu)
        iface.addToolBarIcon(self._toggle)
        self._new_results = NewResultWatcher(self)
        self._new_results.arrived.connect(self._set_up_result)
        self._copy_describer = CopyDescriber(self)
        self._copy_describer.warned.connect(self._warn)
        iface.layerSavedAs.connect(self._copy_describer.keep_export)
        self._layer_connection = iface.currentLayerChanged.connect(self.explorer.follow)
        self.explorer.follow(iface.activeLayer())

    def remove(self) -> None:
        QObject.disconnect(self._layer_connection)
        sip.delete(self._new_results)
        sip.delete(self._copy_describer)
        for window in self._open_windows():
            window.close()
            # At once, since a dialog that outlives the provider crashes QGIS when a layer goes.
            QCoreApplication.sendPostedEvents(window, QEvent.Type.DeferredDelete)
        self.explorer.shut_down()
        self._iface.removeToolBarIcon(self._toggle)
        self._iface.pluginMenu().removeAction(self.menu.menuAction())
        self._iface.removeDockWidget(self.explorer)
        # At once, since a reload makes a panel of the same name before the event loop turns.
        sip.delete(self.explorer)
        sip.delete(self.menu)

    def assemble(self) -> None:
        active = self._iface.activeLayer()
        given = {"INPUT": active.id()} if isinstance(active, QgsVectorLayer) else {}
        self.open_dialog(ASSEMBLE, given | suggested_tables(active))

    def build(self) -> None:
        """Open Build on the active layer, or else on the layer that was assembled from it."""
        active = self._iface.activeLayer()
        others = layers_by_likelihood(None)
        if isinstance(active, QgsVectorLayer):
            others = [layer for layer in others if layer.extent() == active.extent()]
        found = map(_parameters_for, (active, *others))
        self.open_dialog(BUILD, next(filter(None, found), {}))

    def edit_variables(self) -> None:
        """Open the active layer's variable table as a grid, and go on to Build."""
        active = self._iface.activeLayer()
        if not (isinstance(active, QgsVectorLayer) and active.isValid()):
            self._warn(tr("First choose the layer of areas in the Layers panel."))
            return
        given, context = {"INPUT": active.id()} | _parameters_for(active), QgsProcessingContext()
        context.setProject(QgsProject.instance())
        areas, table = (
            QgsProcessingUtils.mapLayerFromString(given.get(name, ""), context)
            for name in ("INPUT", "VARIABLES")
        )
        editor = TableEditor(table, areas, self._iface.mainWindow(), proposed_variables(areas))
        editor.accepted.connect(partial(self._take_variables, editor, areas.id()))
        self._track_window(editor).open()

    def _take_variables(self, editor: TableEditor, areas_id: str) -> None:
        # Not at once: adding a layer or making a dialog can delete the closed editor, whose signal
        # is still running.
        QTimer.singleShot(0, partial(self._build_with, editor.path, areas_id))

    def _build_with(self, table_path: str | None, areas_id: str) -> None:
        areas = QgsProject.instance().mapLayer(areas_id)
        if areas is not None and table_path is not None:
            set_variable_table(table_path, areas)
        self.open_dialog(BUILD, {"INPUT": areas_id} | _parameters_for(areas))

    def open_dialog(self, algorithm: str, parameters: dict[str, object]) -> None:
        # The Processing plugin adds this function when it loads, which may be after this one.
        dialog = self._track_window(processing.createAlgorithmDialog(algorithm, parameters))
        getattr(dialog, "showWidget", dialog.show)()  # from QGIS 4.2, a window or dock holds it
        if hasattr(dialog, "algorithmFinished"):
            dialog.algorithmFinished.connect(partial(self._lead_on, algorithm, parameters))

    def _lead_on(
        self, algorithm: str, given: dict[str, object], succeeded: bool, *_: object
    ) -> None:
        """Bring the panel to the front after a step that it follows up."""
        is_rebuilt = REBUILT.name in given
        if sip.isdeleted(self.explorer) or not (
            succeeded and (is_rebuilt or algorithm in (ASSEMBLE, BUILD))
        ):
            return
        self.explorer.setUserVisible(True)
        earlier, later = (
            QgsProject.instance().mapLayer(str(given.get("INPUT"))),
            self._iface.activeLayer(),
        )
        if is_rebuilt and earlier is not None and is_result(later) and later is not earlier:
            _put_aside(earlier, later)

    def edit_model(self, model: QgsProcessingModelAlgorithm, *_: object) -> None:
        try:
            open_in_designer(own_copy(model))
        except InputError as error:
            self._warn(str(error))

    def load_sample(self, sample: Sample, *_: object) -> None:
        layer = sample.load()
        if layer is None:
            self._warn(tr("The sample cannot be opened. Reinstall the plugin."))
            return
        self._iface.setActiveLayer(layer)
        self._iface.zoomToActiveLayer()
        step = tr("Assemble census tables") if sample.tables else tr("Build a classification")
        hint = tr("Next, choose {}, in the panel or the menu.").format(step)
        self._iface.messageBar().pushMessage(TITLE, hint, Qgis.MessageLevel.Info, 10)

    def show_accelerators(self) -> None:
        window = PageWindow(tr("GeoDemo Cluster accelerators"), self._iface.mainWindow())
        self._track_window(window).show_text(accelerators_page())

    def show_help(self) -> None:
        window = PageWindow(tr("GeoDemo Cluster help"), self._iface.mainWindow())
        self._track_window(window).show_file(README)

    def _add(self, icon: QIcon, text: str, slot: Callable[[], None]) -> None:
        self.menu.addAction(icon, text).triggered.connect(slot)

    def _open_windows(self) -> list[QWidget]:
        return [window for window in self._windows if not sip.isdeleted(window)]

    def _track_window(self, window: QWidget) -> QWidget:
        """Remember a window, so that it is closed when the plugin is unloaded."""
        self._windows = [*self._open_windows(), window]
        return window

    def _set_up_result(self, layer: QgsVectorLayer) -> None:
        """Give a new result layer all its views, and offer it in the panel."""
        catch_up(layer)
        with suppress(InputError):  # the panel explains it
            list_views(layer, usable_description(layer))
        if is_emptied(layer):
            _show_published_copy(layer, layers_by_likelihood(None))
        result = QgsProject.instance().mapLayer(layer.property(COPY_OF) or "")
        is_whole = result is not None and result.featureCount() == layer.featureCount()
        is_superseded = is_whole and (is_scratch(result) or documents_beside(result))
        if is_superseded and _show_published_copy(result, [layer]):
            layer.setProperty(COPY_OF, None)  # later edits must go where they will be kept
            self._iface.setActiveLayer(layer)
            self.explorer.follow(layer)
        self.explorer.list_layers()
        if layer is self._iface.activeLayer():
            self.explorer.follow(layer)

    def _warn(self, text: str) -> None:
        self._iface.messageBar().pushMessage(
            TITLE, html.escape(text), Qgis.MessageLevel.Warning, 10
        )


def _put_aside(earlier: QgsMapLayer, later: QgsMapLayer) -> None:
    """Take a result off the map once it is rebuilt, and give the new one a name of its own."""
    project = QgsProject.instance()
    names = [layer.name() for layer in project.mapLayers().values() if layer is not later]
    later.setName(distinct_names([*names, later.name()])[-1])
    if node := project.layerTreeRoot().findLayer(earlier):
        node.setItemVisibilityChecked(False)
        node.setExpanded(False)


def _show_published_copy(result: QgsVectorLayer, layers: list[QgsVectorLayer]) -> bool:
    """Put a result's published copy in its place on the map, if that is among the `layers`."""
    tree = QgsProject.instance().layerTreeRoot()
    copies = (layer for layer in layers if is_result(layer) and not is_scratch(layer))
    with suppress(InputError):
        own = Description.from_layer(result)
        described = ((layer, Description.from_layer(layer)) for layer in copies)
        found = [layer for layer, its in described if own and its and outline(its) == outline(own)]
        was, now = tree.findLayer(result), found and tree.findLayer(found[-1])
        if was and now and was.isVisible():
            was.setItemVisibilityChecked(False)
            was.setExpanded(False)
            shown = now.clone()  # in its place, or its boundaries would cover it
            shown.setItemVisibilityChecked(True)
            shown.setExpanded(True)
            was.parent().insertChildNode(was.parent().children().index(was), shown)
            now.parent().removeChildNode(now)
            return True
    return False


def _parameters_for(active: QgsMapLayer | None) -> dict[str, object]:
    """Return the parameters to open Build with: assembled areas, a sample's, and any table."""
    suggested, project = suggested_parameters(active), QgsProject.instance()
    layer = project.mapLayer(suggested["INPUT"]) if suggested else active
    if layer is None or (pair := areas_and_table(layer)) is None:
        own = {"INPUT": layer.id()} if layer is not None and proposed_variables(layer) else {}
        return own | suggested
    areas, table = pair
    settings = {key: value for key, value in suggested_parameters(areas).items() if key != "FIELDS"}
    return settings | {"INPUT": areas.id(), "VARIABLES": table.id()}
