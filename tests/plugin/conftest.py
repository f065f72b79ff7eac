import importlib.util
import sys

import pytest
from real_layers import ROOT

# QGIS imports the plugin under the name of its installed folder.
spec = importlib.util.spec_from_file_location("geodemo", ROOT / "__init__.py")
sys.modules["geodemo"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["geodemo"])


@pytest.fixture(scope="session", autouse=True)
def plugin(qgis_app, qgis_processing, qgis_iface):
    loaded = sys.modules["geodemo"].classFactory(qgis_iface)
    loaded.initProcessing()
    yield loaded
    loaded.unload()
