import gc
import importlib.util
import sys

import fetch_library
import postgis_server
import pytest
from qgis.core import QgsMapLayer, QgsProcessingContext, QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QCoreApplication, QEvent
from real_layers import ROOT

# QGIS imports the plugin under the name of its installed folder.
spec = importlib.util.spec_from_file_location("geodemo", ROOT / "__init__.py")
sys.modules["geodemo"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["geodemo"])
fetch_library.fetch()
CHECKERS = ("geopandas", "openpyxl", "pandas", "shapely", "sklearn")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Skip a file of tests whose independent answers need a library that QGIS may lack."""
    report = yield
    for name in CHECKERS if report.failed else ():
        if f"No module named '{name}'" in str(report.longrepr):
            report.outcome, report.longrepr = "skipped", (str(collector.path), 0, f"needs {name}")
    return report


@pytest.fixture(scope="session", autouse=True)
def plugin(qgis_app, qgis_processing, qgis_iface):
    loaded = sys.modules["geodemo"].classFactory(qgis_iface)
    loaded.initProcessing()
    yield loaded
    loaded.unload()
    # Layers must go before QGIS does, or closing their files crashes at exit.
    QgsProject.instance().clear()
    gc.collect()
    # Tracebacks that QGIS and Dask never free still hold some.
    holders = (QgsMapLayer, QgsProcessingContext)
    for holder in [kept for kept in gc.get_objects() if issubclass(type(kept), holders)]:
        if not sip.isdeleted(holder) and sip.ispyowned(holder):
            sip.delete(holder)
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture(scope="session")
def postgis_session():
    with postgis_server.running() as server:
        yield server


@pytest.fixture
def postgis(postgis_session):
    yield postgis_session
    QgsProject.instance().clear()
    for table in (*postgis_session.tables(), "layer_styles"):
        postgis_session.sql(f'DROP TABLE IF EXISTS "{table}" CASCADE')
