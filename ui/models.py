"""Opening an example model in the designer, which has no public class."""

import re
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm

from ..geodemo_cluster import InputError
from ..processing_provider.resources import tr


def own_copy(model: QgsProcessingModelAlgorithm) -> Path:
    """Copy a model among the user's own, and return its path. An earlier copy stays as it is."""
    name = re.sub(r"\W+", "_", model.name()).lower()
    copy = Path(QgsApplication.qgisSettingsDirPath(), "processing", "models", f"{name}.model3")
    with suppress(OSError):
        copy.parent.mkdir(parents=True, exist_ok=True)
    if not (copy.exists() or model.toFile(str(copy))):
        raise InputError(tr("Could not write {}.").format(copy))
    if provider := QgsApplication.processingRegistry().providerById("model"):
        provider.refreshAlgorithms()
    return copy


def open_in_designer(path: Path) -> None:
    """Open a model's file in the designer, by the Edit entry of the Browser's menu for it."""
    provider = QgsApplication.dataItemProviderRegistry().provider("processing")
    item = provider and provider.createDataItem(str(path), None)
    actions = item.actions(None) if item else []
    if len(actions) != 2:
        raise InputError(tr("A copy is in the Processing Toolbox, under Models. Edit it there."))
    actions[1].trigger()
