"""A window for the Markdown pages that ship with the plugin. It fetches nothing."""

from pathlib import Path

from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QDesktopServices, QImage, QTextCursor, QTextDocument, QTextTable
from qgis.PyQt.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QVBoxLayout, QWidget

from ..processing_provider.resources import RESOURCES, tr

README = RESOURCES.parent / "README.md"
PICTURE_WIDTH = 760


class PageBrowser(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setOpenLinks(False)
        self.document().setDocumentMargin(16)
        self.anchorClicked.connect(self.follow)
        self.sourceChanged.connect(self.tidy)

    def follow(self, link: QUrl) -> None:
        target = self.source().resolved(link)
        if target.scheme() in ("http", "https"):
            QDesktopServices.openUrl(target)
        elif target.path().endswith(".md") and Path(target.toLocalFile()).is_file():
            self.setSource(target, QTextDocument.ResourceType.MarkdownResource)

    def loadResource(self, kind: int, name: QUrl) -> object:
        if kind != QTextDocument.ResourceType.ImageResource:
            return super().loadResource(kind, name)
        picture = QImage(self.source().resolved(name).toLocalFile())
        if picture.width() <= PICTURE_WIDTH:
            return picture
        return picture.scaledToWidth(PICTURE_WIDTH, Qt.TransformationMode.SmoothTransformation)

    def tidy(self) -> None:
        """Add space around tables and headings, which Qt sets tight in Markdown."""
        for frame in self.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                looks = frame.format()
                looks.setBorderCollapse(True)
                looks.setCellPadding(4)
                looks.setTopMargin(8)
                looks.setBottomMargin(8)
                frame.setFormat(looks)
        block = self.document().begin().next()
        while block.isValid():
            looks = block.blockFormat()
            if looks.headingLevel():
                looks.setTopMargin(16)
                QTextCursor(block).setBlockFormat(looks)
            block = block.next()


class PageWindow(QDialog):
    def __init__(self, title: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.browser = PageBrowser()
        self._buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self._buttons.rejected.connect(self.close)
        layout = QVBoxLayout(self)
        layout.addWidget(self.browser)
        layout.addWidget(self._buttons)
        self.resize(PICTURE_WIDTH + 90, 640)

    def show_text(self, markdown: str) -> None:
        self.browser.setMarkdown(markdown)
        self.browser.tidy()
        self.show()

    def show_file(self, path: Path) -> None:
        back = self._buttons.addButton(tr("Back"), QDialogButtonBox.ButtonRole.ResetRole)
        back.setEnabled(False)
        back.clicked.connect(self.browser.backward)
        self.browser.backwardAvailable.connect(back.setEnabled)
        self.browser.follow(QUrl.fromLocalFile(str(path)))
        self.show()
