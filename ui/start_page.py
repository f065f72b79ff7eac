"""What the panel shows until there is a result: the steps that lead to one."""

from qgis.PyQt.QtWidgets import QCommandLinkButton, QVBoxLayout, QWidget

from ..processing_provider.resources import tr
from .details import plain_label
from .steps import ASSEMBLE, BUILD, SAMPLE, Steps

INTRODUCTION = tr(
    "Add a layer of boundaries to the project, and take these steps. With a layer that has its "
    "figures already, start at the second."
)
AFTERWARDS = tr("Then name, edit and publish the classification here.")
NUMBERS = {ASSEMBLE: "1. ", BUILD: "2. ", SAMPLE: ""}


class StartPage(QWidget):
    def __init__(self, steps: Steps) -> None:
        super().__init__()
        self.buttons: dict[str, QCommandLinkButton] = {}
        for key, number in NUMBERS.items():
            action = steps.actions[key]
            self.buttons[key] = button = QCommandLinkButton(
                number + action.text(), action.toolTip()
            )
            button.setIcon(action.icon())
            button.clicked.connect(action.trigger)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(plain_label(INTRODUCTION))
        layout.addWidget(self.buttons[ASSEMBLE])
        layout.addWidget(self.buttons[BUILD])
        layout.addWidget(plain_label(AFTERWARDS))
        layout.addSpacing(2 * self.fontMetrics().height())
        layout.addWidget(self.buttons[SAMPLE])
        layout.addStretch(1)
