import runpy

import pytest
from real_layers import LEICESTER, ROOT

from geodemo_cluster import assemble

geopandas = pytest.importorskip("geopandas")
DOWNLOADS = LEICESTER.parent / "downloads"


def test_the_downloads_assemble_to_the_samples_counts():
    tool = runpy.run_path(str(ROOT / "tools" / "make_sample_downloads.py"))
    sample = geopandas.read_file(LEICESTER)
    boundaries = geopandas.read_file(DOWNLOADS / "leicester_boundaries.gpkg")
    assert list(boundaries) == ["id", "geometry"] and boundaries.id.equals(sample.id)
    found = assemble(boundaries, DOWNLOADS / "tables")
    assert (found.matched, found.unmatched_rows, len(found.variables)) == (969, 1, 47)
    assert found.columns[found.population].tolist() == sample.population.tolist()
    for headings in tool["TABLES"].values():
        table = tool["counts"](sample, headings)
        for heading in table.columns[1:]:
            assert found.columns[heading].tolist() == table[heading].tolist()
