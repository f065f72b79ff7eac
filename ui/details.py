"""The lower half of the panel: one cluster's profile, or one area's."""

import math

from qgis.core import (
    QgsExpression,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeature,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QSizePolicy,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.labels import ALIASES, level_word
from ..processing_provider.styling.provenance import Provenance
from . import profiles
from .bars import (
    CHART,
    RIGHT,
    ChartDelegate,
    DifferenceBar,
    ShareBar,
    WrappingDelegate,
    swatch,
    tooltip,
)
from .reading import number

MIN_REACH, MAX_REACH = 2, 5  # standard deviations that fill a bar


def plain_label(text: str = "") -> QLabel:
    """Make a wrapping label that never takes its text for markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)  # a long word must not widen the panel
    return label


class BarTable(QTreeWidget):
    """A name, some figures and a bar in each row."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.setColumnCount(columns)
        self.setRootIsDecorated(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setItemDelegateForColumn(columns - 1, ChartDelegate(self))
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(columns - 1, QHeaderView.ResizeMode.Fixed)
        header.resizeSection(columns - 1, int(5 * self.fontMetrics().height()))

    def add(self, texts: list[str], chart: ShareBar | DifferenceBar) -> QTreeWidgetItem:
        item = QTreeWidgetItem(texts)
        item.setToolTip(0, tooltip(texts[0]))
        item.setData(len(texts), CHART, chart)
        item.setSizeHint(len(texts), QSize(0, int(1.15 * self.fontMetrics().height())))
        for column in range(1, len(texts)):
            item.setTextAlignment(column, RIGHT)
        self.addTopLevelItem(item)
        return item


class Details(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.remark = plain_label(), plain_label()
        self.title.setWordWrap(False)
        self.title.setStyleSheet("font-weight: bold")
        self.memberships, self.differences = BarTable(3), BarTable(4)
        self.memberships.setHeaderHidden(True)
        self.memberships.setAccessibleName(tr("Memberships"))
        WrappingDelegate(self.differences)
        self.memberships.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.differences.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.differences.setMinimumHeight(4 * self.fontMetrics().height())
        self.rival = QComboBox(toolTip=tr("Compare it with all areas, or with another group"))
        self.rival.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.differences.headerItem().setToolTip(
            3, tr("In standard deviations, which measure how much all areas vary")
        )
        layout, heading = QVBoxLayout(self), QHBoxLayout()
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        heading.setSpacing(8)
        heading.addWidget(self.title)
        heading.addWidget(self.rival, 1)
        heading.addWidget(self.remark, 1)
        layout.addLayout(heading)
        layout.addWidget(self.memberships)
        layout.addWidget(self.differences, 1)

    def show_cluster(self, description: Description, index: int) -> None:
        """Set a group beside all areas, or beside the other group that is chosen."""
        cluster, chosen = description.clusters[index], self.rival.currentData()
        rival = next(
            (g for g in description.clusters if g.title == chosen and g is not cluster), None
        )
        self.title.setText(tr("Compare {} with").format(cluster.code))
        titles = [group.title for group in description.clusters if group is not cluster]
        if titles != [self.rival.itemData(k) for k in range(1, self.rival.count())] or not titles:
            self.rival.clear()
            self.rival.addItem(tr("All areas"))
            for group in (each for each in description.clusters if each is not cluster):
                self.rival.addItem(swatch(group.colour), group.title, group.title)
        self.rival.setCurrentIndex(self.rival.findData(rival.title) if rival else 0)
        self.rival.show()
        self.remark.hide()
        self._show_memberships(description, [])
        references = rival.centre if rival else description.scheme.means
        self._show_differences(
            profiles.differences(description, cluster.centre, references),
            [str(cluster.code), str(rival.code) if rival else tr("All")],
        )
        for column, own in enumerate((cluster, rival), 1):
            self.differences.headerItem().setIcon(column, swatch(own.colour) if own else QIcon())

    def show_area(
        self, layer: QgsVectorLayer, description: Description, level: int, area: QgsFeature
    ) -> None:
        """Show an area's memberships, and its values against those of its group at `level`."""
        shown = description.at(level)
        own = profiles.cluster_in(area, shown, "cluster")
        references = description.scheme.means if own is None else shown.clusters[own].centre
        values = profiles.variable_values(area, description, Provenance.from_layer(layer))
        group = (
            tr("No cluster") if own is None else f"{level_word(level)} {shown.clusters[own].code}"
        )
        self.title.setText(_title(layer, area))
        self.rival.hide()
        self.remark.show()
        for column in (1, 2):
            self.differences.headerItem().setIcon(column, QIcon())
        self.remark.setText(" · ".join([group, *_remarks(description, area)]))
        self._show_memberships(description, profiles.memberships(area, description))
        self._show_differences(
            profiles.differences(description, values, references),
            [tr("Area"), tr("All") if own is None else level_word(level)],
        )

    def _show_memberships(self, description: Description, shares: list[tuple[int, float]]) -> None:
        table = self.memberships
        table.clear()
        for index, share in shares:
            cluster = description.clusters[index]
            text = f"{share:.0%}" if math.isfinite(share) else tr("runner-up")
            item = table.add([cluster.title, text], ShareBar(share, cluster.colour))
            item.setIcon(0, swatch(cluster.colour))
        frame = 2 * table.frameWidth()
        table.setFixedHeight(frame + sum(map(table.sizeHintForRow, range(len(shares)))))
        table.setVisible(bool(shares))

    def _show_differences(self, rows: list[profiles.Difference], headings: list[str]) -> None:
        sizes = [abs(row.deviations) for row in rows if math.isfinite(row.deviations)]
        reach = min(max([MIN_REACH, *sizes]), MAX_REACH)
        self.differences.clear()
        self.differences.setHeaderLabels([tr("Variable"), *headings, tr("Difference")])
        for row in profiles.largest_first(rows):
            texts = [row.variable, row.value, row.reference]
            self.differences.add(texts, DifferenceBar(row.deviations, reach))


def _title(layer: QgsVectorLayer, area: QgsFeature) -> str:
    context = QgsExpressionContext(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
    context.setFeature(area)
    name = QgsExpression(layer.displayExpression()).evaluate(context)
    return str(name) if name else tr("Feature {}").format(area.id())


def _remarks(description: Description, area: QgsFeature) -> list[str]:
    def value(field: str) -> object:
        return profiles.added_value(area, description, field)

    remarks = []
    for field in ("entropy", "t_max", "u_noise"):
        if math.isfinite(number(value(field))):
            remarks.append(f"{ALIASES[field]} {number(value(field)):.2f}")
    remarks += [ALIASES[flag] for flag in ("outlier", "unsure") if number(value(flag)) == 1]
    if value("status") and value("status") != "ok":
        remarks.append(str(value("status")))
    return remarks
