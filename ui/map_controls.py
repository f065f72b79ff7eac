"""The row that switches the map's view, and greys out uncertain areas."""

from qgis.PyQt.QtCore import QSignalBlocker, Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QLabel, QSlider, QWidget

from ..geodemo_cluster.notes import counted
from ..processing_provider.resources import icon_named, tr
from ..processing_provider.styling import views
from .result import Result
from .steps import lay_in_a_row

VIEWS = {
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
REDRAW_MS = 150  # after the slider last moved


class MapControls(QWidget):
    view_chosen = pyqtSignal(str)  # a key of VIEWS
    certainty_chosen = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self._result: Result | None = None
        self.views, self.caption = QComboBox(), QLabel()
        self.views.setAccessibleName(tr("Map view"))
        self.views.setPlaceholderText(tr("Your own style"))
        self.views.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.views.activated.connect(lambda: self.view_chosen.emit(self.view))
        self.slider = QSlider(Qt.Orientation.Horizontal, maximum=100)
        self.slider.setAccessibleName(tr("Least membership"))
        self.slider.setToolTip(tr("Greys out areas whose highest membership (u_max) is lower."))
        self.slider.valueChanged.connect(self._slide)
        self._redraw = QTimer(self, singleShot=True, interval=REDRAW_MS)
        self._redraw.timeout.connect(self._choose_certainty)
        self.slider.setMinimumWidth(3 * self.fontMetrics().height())
        self.caption.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        # As wide as its longest text, or the slider would move from under the pointer.
        self.caption.setFixedWidth(self.fontMetrics().horizontalAdvance(_caption(1, 888_888)))
        lay_in_a_row(self, self.views, self.caption, self.slider).setStretchFactor(self.slider, 1)

    @property
    def view(self) -> str | None:
        """The key of the view on show, or None while that is a style of the user's own."""
        return self.views.currentData()

    @property
    def busy(self) -> bool:
        return self._redraw.isActive()

    def show_result(self, result: Result | None) -> None:
        if result is not self._result:
            self._redraw.stop()
        self._result = result
        if result is None:
            return
        keys = {name: _view_key(name, view) for name, view in result.views.items()}
        self.setVisible(bool(keys))
        offered = [key for key in VIEWS if key in keys.values()]
        if offered != [self.views.itemData(place) for place in range(self.views.count())]:
            self.views.clear()
            for place, key in enumerate(offered):
                icon, text, tip = VIEWS[key]
                self.views.addItem(icon_named(f"view_{icon}"), text, key)
                self.views.setItemData(place, tip, Qt.ItemDataRole.ToolTipRole)
        self.views.setCurrentIndex(self.views.findData(keys.get(result.view_name, "")))
        self.slider.setEnabled(
            result.view_name in keys and result.level == result.description.level
        )
        if not (self.busy or self.slider.isSliderDown()):
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(100 * result.description.least_certainty))
        self._write_caption()

    def _slide(self) -> None:
        self._write_caption()
        self._redraw.start()

    def _choose_certainty(self) -> None:
        self.certainty_chosen.emit(self.slider.value() / 100)

    def _write_caption(self) -> None:
        threshold, labels = self.slider.value() / 100, self._result and self._result.labels
        self.caption.setText(_caption(threshold, labels.count_below(threshold) if labels else None))


def _caption(threshold: float, count: int | None) -> str:
    if not threshold:
        return tr("Grey out unsure areas")
    text = tr("Below {:.0%}").format(threshold)
    return text if count is None else f"{text}: {counted(count, 'area')}"


def _view_key(name: str, view: views.View) -> str:
    """Return the key in `VIEWS` that stands for a view."""
    if name == views.FADED_IN_VERSION_1:
        return views.FADED
    if view.level is not None:
        return views.CLUSTERS
    return name if view.cluster is None else views.MEMBERSHIP
