"""What a text file knows that the typed fields of its layer do not."""

import re
from dataclasses import dataclass

from osgeo import gdal
from qgis.core import QgsProviderRegistry, QgsVectorLayer
from qgis.PyQt.QtCore import QUrl, QUrlQuery

# The options of delimited text that divide a file into rows and cells.
SPLITTING = {
    *("type", "delimiterType", "delimiter", "quote", "escape", "encoding", "useHeader"),
    *("skipLines", "skipEmptyFields", "trimFields", "maxFields"),
}


@dataclass(frozen=True)
class TextFile:
    """How the text file behind a layer is written. All is empty for any other kind of layer."""

    separator: str = ""
    decimal_mark: str = ""  # if the user chose the comma
    as_text: str = ""  # a source of the same rows as text, if QGIS gave its fields their types

    @property
    def may_be_misread(self) -> bool:
        """Whether its style is one in which 2.442 and 1.200 are often whole numbers."""
        return bool(self.as_text and (self.separator != "," or self.decimal_mark))

    @classmethod
    def from_layer(cls, layer: QgsVectorLayer) -> "TextFile":
        if layer.providerType() == "ogr" and layer.storageType() == "CSV":
            path = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
            return cls(_separator_in(path.get("vsiPrefix", "") + path["path"]))
        if layer.providerType() != "delimitedtext":
            return cls()
        url = QUrl.fromEncoded(layer.source().encode())
        query = QUrlQuery(url)
        options = dict(query.queryItems(QUrl.ComponentFormattingOption.FullyDecoded))
        is_csv = options.get("type", "csv") in ("csv", "plain")
        separator = options.get("delimiter", ",") if is_csv else " "
        mark = "," if options.get("decimalPoint") == "," else ""
        for key in options.keys() - SPLITTING:
            query.removeAllQueryItems(key)
        query.addQueryItem("detectTypes", "no")
        query.addQueryItem("geomType", "none")
        url.setQuery(query)
        return cls(separator, mark, url.toEncoded().data().decode())


def _separator_in(path: str) -> str:
    """Find the separator of a CSV file, since GDAL does not say which one it chose."""
    if (file := gdal.VSIFOpenL(path, "rb")) is None:
        return ""
    try:
        start = bytes(gdal.VSIFReadL(1, 2**16, file) or b"").decode("latin-1")
    finally:
        gdal.VSIFCloseL(file)
    header = re.sub(r'"[^"]*"', "", start).strip().partition("\n")[0]
    return max(",;\t|", key=header.count)
