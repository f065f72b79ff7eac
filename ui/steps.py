"""The steps of the job, which the menu and the panel both offer."""

from collections.abc import Callable

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QHBoxLayout, QMenu, QToolButton, QWidget

from ..processing_provider.project_results import is_result, layers_by_likelihood
from ..processing_provider.publishing.folder import default_folder
from ..processing_provider.resources import plugin_icon, tr

try:
    from qgis.PyQt.QtGui import QAction
except ImportError:  # Qt 5
    from qgis.PyQt.QtWidgets import QAction

SAMPLE, ASSEMBLE, BUILD = "sample", "geodemo:assemble", "geodemo:classify"
REBUILD, REPORT, PUBLISH = "rebuild", "report", "geodemo:publish"
LOOKALIKES, APPLY = "geodemo:lookalikes", "geodemo:applymodel"
# Each step's icon, its words in the menu and on a button, and what it does.
STEPS = {
    SAMPLE: (
        "mActionAddOgrLayer",
        tr("Load sample data"),
        "",
        tr("Leicester's census, to try it out"),
    ),
    ASSEMBLE: (
        "mActionAddTable",
        tr("Assemble census tables…"),
        "",
        tr("Join downloaded tables to a layer of boundaries"),
    ),
    BUILD: ("", tr("Build a classification…"), "", tr("Find and name groups of alike areas")),
    REBUILD: (
        "mActionRefresh",
        tr("Rebuild…"),
        "",
        tr("Build it again with other settings. Groups that match keep their names and colours."),
    ),
    REPORT: (
        "mActionNewReport",
        tr("Open the report"),
        tr("Report"),
        tr("Open the report on the classification as it now is, in your browser"),
    ),
    PUBLISH: (
        "mActionSharingExport",
        tr("Publish…"),
        "",
        tr("Save the layer, a report, a web map, a workbook and a PDF for a client"),
    ),
}
USES = {
    "geodemo:market": tr("Find my market…"),
    "geodemo:catchments": tr("Profile catchments…"),
    LOOKALIKES: tr("Find look-alikes of the selected areas…"),
    "geodemo:profile": tr("Profile clusters by other fields…"),
    "geodemo:change": tr("Compare over time…"),
    "geodemo:regions": tr("Make regions or territories…"),
    APPLY: tr("Apply to other areas…"),
}
ON_A_RESULT = (REBUILD, REPORT, PUBLISH, *USES)


def theme_icon(name: str) -> QIcon:
    return QgsApplication.getThemeIcon(f"{name}.svg")


class Steps(QObject):
    """An action for each step, and a menu of the tools that use a result."""

    chosen = pyqtSignal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.actions: dict[str, QAction] = {}
        for key, (icon, text, short, tip) in STEPS.items():
            action = self._add(key, text)
            action.setIcon(theme_icon(icon) if icon else plugin_icon())
            action.setIconText(short or text)
            action.setToolTip(tip)
        self.uses = QMenu(tr("Use"), parent)
        self.uses.setIcon(theme_icon("processingAlgorithm"))
        self.uses.addActions([self._add(key, text) for key, text in USES.items()])

    def _add(self, key: str, text: str) -> QAction:
        self.actions[key] = action = QAction(text, self)
        action.triggered.connect(lambda: self.chosen.emit(key))
        return action

    def offer(self, has_result: bool) -> None:
        for action in (self.uses.menuAction(), *map(self.actions.__getitem__, ON_A_RESULT)):
            action.setEnabled(has_result)


class StepBar(QWidget):
    """The row of buttons for what comes after a classification is built."""

    def __init__(self, steps: Steps) -> None:
        super().__init__()
        self.buttons = {key: tool_button() for key in (REBUILD, REPORT, PUBLISH)}
        for key, button in self.buttons.items():
            button.setDefaultAction(steps.actions[key])
        self.use = menu_button("processingAlgorithm", tr("Use"), steps.uses)
        self.use.setToolTip(tr("Markets, catchments, look-alikes, change and regions"))
        lay_in_a_row(self, *self.buttons.values(), self.use)


def parameters_on(algorithm: str, result: QgsVectorLayer) -> dict[str, object]:
    """Fill in a tool's dialog for a result."""
    given: dict[str, object] = {"INPUT": result.id()}
    others = [layer for layer in layers_by_likelihood(None) if not is_result(layer)]
    if algorithm == PUBLISH:
        given["FOLDER"] = str(default_folder(result, QgsProject.instance()))
    elif algorithm == LOOKALIKES:
        given["TARGETS"] = QgsProcessingFeatureSourceDefinition(result.id(), True)
    elif algorithm == APPLY:
        given = {"MODEL_LAYER": result.id()} | ({"INPUT": others[0].id()} if others else {})
    elif points := [each for each in others if each.geometryType() != Qgis.GeometryType.Polygon]:
        given |= dict.fromkeys(("CUSTOMERS", "CATCHMENTS"), points[0].id())
    return given


def tool_button(
    icon: str = "", text: str = "", action: Callable[[], None] | None = None
) -> QToolButton:
    button = QToolButton(text=text, autoRaise=True)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    if icon:
        button.setIcon(theme_icon(icon))
    if action is not None:
        button.clicked.connect(lambda: action())
    return button


def menu_button(icon: str, text: str, menu: QMenu) -> QToolButton:
    button = tool_button(icon, text)
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return button


def lay_in_a_row(parent: QWidget, *widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(widget)
    return layout
