"""The groups of one level, each with its colour, name, size and profile."""

import math

from qgis.PyQt.QtCore import QModelIndex, QSignalBlocker, QSize, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem

from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.labels import level_word
from .bars import CHART, RIGHT, ChartDelegate, ProfileColumns, WrappingDelegate, swatch, tooltip
from .profiles import differences, largest_first

NAME, SIZE, PROFILE = range(3)
REACH = 1.5  # standard deviations that fill a profile's column
IN_TOOLTIP = 6
ALWAYS_IN_VIEW = 8  # groups


class ClusterList(QTreeWidget):
    chosen = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self._description: Description | None = None
        self.setHeaderLabels([tr("Cluster"), tr("Areas"), tr("Profile")])
        self.headerItem().setToolTip(
            PROFILE, tr("A column for each variable, above or below the mean of all areas")
        )
        self.setRootIsDecorated(False)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        WrappingDelegate(self)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setItemDelegateForColumn(PROFILE, ChartDelegate(self))
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(SIZE, QHeaderView.ResizeMode.ResizeToContents)
        header.resizeSection(PROFILE, int(3.5 * self.fontMetrics().height()))
        self.clicked.connect(self._choose)
        self.activated.connect(self._choose)
        header.sectionResized.connect(self._fit_height)

    @property
    def current(self) -> int:
        return max(self.currentIndex().row(), 0)

    def set_current(self, index: int) -> None:
        self.setCurrentItem(self.topLevelItem(index))

    def reset_clusters(self) -> None:
        self._description = None
        self.clear()

    def show_clusters(
        self, description: Description, sizes: list[int] | None, is_filtered: bool
    ) -> None:
        """List the groups of the description's level.

        `sizes` count the areas that the layer's filter and edits leave, once that is known.
        """
        with QSignalBlocker(self):
            if self._description is None or self._description.clusters != description.clusters:
                if self._description is None or self._description.level != description.level:
                    self.clear()
                self._description = description
                while self.topLevelItemCount() > len(description.clusters):
                    self.takeTopLevelItem(self.topLevelItemCount() - 1)
                self.headerItem().setText(NAME, level_word(description.level))
                for index in range(len(description.clusters)):
                    self._fill(
                        self.topLevelItem(index) or QTreeWidgetItem(self), index, description
                    )
            for index, cluster in enumerate(description.clusters):
                size = cluster.size if sizes is None else sizes[index]
                is_part = is_filtered and size < cluster.size
                text = tr("{:,} of {:,}").format(size, cluster.size) if is_part else f"{size:,}"
                self.topLevelItem(index).setText(SIZE, text)
        self._fit_height()

    def _fit_height(self) -> None:
        """Be tall enough for the first groups, and no taller than all of them need."""
        rows = (self.model().index(row, NAME) for row in range(self.topLevelItemCount()))
        heights = [self.indexRowSizeHint(row) for row in rows]
        frame = self.header().sizeHint().height() + 2 * self.frameWidth()
        self.setMinimumHeight(frame + sum(heights[:ALWAYS_IN_VIEW]))
        self.setMaximumHeight(frame + sum(heights))

    def _fill(self, item: QTreeWidgetItem, index: int, description: Description) -> None:
        cluster = description.clusters[index]
        profile = differences(description, cluster.centre, description.scheme.means)
        notable = [
            tr("{}: {} (all areas: {})").format(row.variable, row.value, row.reference)
            for row in largest_first(profile)[:IN_TOOLTIP]
            if math.isfinite(row.deviations)
        ]
        item.setIcon(NAME, swatch(cluster.colour))
        item.setText(NAME, cluster.title)
        item.setToolTip(NAME, tooltip(cluster.title))
        item.setTextAlignment(SIZE, RIGHT)
        item.setData(
            PROFILE, CHART, ProfileColumns(tuple(row.deviations for row in profile), REACH)
        )
        item.setToolTip(PROFILE, tooltip(*notable))
        item.setSizeHint(PROFILE, QSize(0, int(1.25 * self.fontMetrics().height())))

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(index.row())
