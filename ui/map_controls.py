"""The buttons that switch the map's view, and the slider that greys out uncertain areas."""

from qgis.PyQt.QtCore import QSignalBlocker, Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QButtonGroup,
    QGridLayout,
    QLabel,
    QSizePolicy,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..processing_provider.resources import icon_named, tr
from ..processing_provider.styling import views
from .result import Result

BUTTONS = {
    views.FADED: ("faded", tr("Faded"), tr("Clusters, paler where an area lies between clusters")),
    views.CLUSTERS: ("solid", tr("Solid"), tr("Clusters in full colour")),
    views.MEMBERSHIP: (
        "membership",
        tr("Membership"),
        tr("How far each area belongs to the cluster chosen in the list"),
    ),
    views.UNCERTAINTY: (
        "uncertainty",
        tr("Uncertainty"),
        tr("Darker where an area is shared more evenly among the clusters"),
    ),
    views.RUNNER_UP: ("runner_up", tr("Runner-up"), tr("Each area's second cluster")),
    views.OUTLIERS: ("outliers", tr("Outliers"), tr("Areas that are typical of no cluster")),
}
PER_ROW = 3
REDRAW_MS = 150  # after the slider last moved


class MapControls(QWidget):
    view_chosen = pyqtSignal(str)  # a key of BUTTONS
    certainty_chosen = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self._result: Result | None = None
        self._group, grid = QButtonGroup(self), QGridLayout()
        self._group.setExclusive(False)  # none is down while the user's own style is on show
        self._group.idClicked.connect(self._choose_view)
        self.buttons = {key: _button(*looks) for key, looks in BUTTONS.items()}
        grid.setSpacing(3)
        for place, button in enumerate(self.buttons.values()):
            self._group.addButton(button, place)
            grid.addWidget(button, *divmod(place, PER_ROW))
        self.caption = QLabel()
        self.slider = QSlider(Qt.Orientation.Horizontal, maximum=100)
        self.slider.setAccessibleName(tr("Least membership"))
        self.slider.setToolTip(tr("Greys out areas whose highest membership (u_max) is lower."))
        self.slider.valueChanged.connect(self._slide)
        self._redraw = QTimer(self, singleShot=True, interval=REDRAW_MS)
        self._redraw.timeout.connect(self._choose_certainty)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(grid)
        layout.addWidget(self.caption)
        layout.addWidget(self.slider)

    @property
    def busy(self) -> bool:
        return self._redraw.isActive()

    def show_result(self, result: Result | None) -> None:
        if result is not self._result:
            self._redraw.stop()
        self._result = result
        if result is None:
            return
        keys = {name: _button_key(name, view) for name, view in result.views.items()}
        self.setVisible(bool(keys))
        for key, button in self.buttons.items():
            button.setVisible(key in keys.values())
            button.setChecked(key == keys.get(result.view_name))
        self.slider.setEnabled(
            result.view_name in keys and result.level == result.description.level
        )
        if not (self.busy or self.slider.isSliderDown()):
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(100 * result.description.least_certainty))
        self._write_caption()

    def _choose_view(self, place: int) -> None:
        self.view_chosen.emit(list(BUTTONS)[place])

    def _slide(self) -> None:
        self._write_caption()
        self._redraw.start()

    def _choose_certainty(self) -> None:
        self.certainty_chosen.emit(self.slider.value() / 100)

    def _write_caption(self) -> None:
        threshold, labels = self.slider.value() / 100, self._result and self._result.labels
        description = self._result and self._result.description
        text = tr("Grey out below {:.0%} membership").format(threshold)
        if description and description.scheme.gives_probabilities(description.level):
            text = tr("Grey out below {:.0%} certainty").format(threshold)
        if not threshold:
            text = tr("Slide to grey out borderline areas")
        elif labels:
            text = tr("{}: {:,} of {:,} areas").format(
                text, labels.count_below(threshold), len(labels.ids)
            )
        self.caption.setText(text)


def _button_key(name: str, view: views.View) -> str:
    """Return the key in `BUTTONS` of the button that stands for a view."""
    if name == views.FADED_IN_VERSION_1:
        return views.FADED
    if view.level is not None:
        return views.CLUSTERS
    return name if view.cluster is None else views.MEMBERSHIP


def _button(icon: str, text: str, tip: str) -> QToolButton:
    button = QToolButton(text=text, toolTip=tip, checkable=True, icon=icon_named(f"view_{icon}"))
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return button
