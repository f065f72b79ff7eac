"""Another program reads back the cells and the formatting of a workbook."""

import math

import pytest

from geodemo_cluster.report.sheets import Sheet, SheetColumn
from geodemo_cluster.report.xlsx import write_sheets

openpyxl = pytest.importorskip("openpyxl")


def test_cells_and_their_formatting(tmp_path):
    texts = ["=1+1", " <a> & 'é'\r\n", None]
    columns = [
        SheetColumn("-text", str, texts, 30, wraps=True),
        SheetColumn("whole", int, [2**40, None, -1], form="#,##0", accent="#112233"),
        SheetColumn(
            "real",
            float,
            [1e-20, 0.1, math.inf],
            form=['0"%"', "0.0", ""],
            fills=["#000080", "", ""],
        ),
        *(SheetColumn(f"v{n}", int, [n] * 3) for n in range(800)),
    ]
    write_sheets([Sheet("Jo's <1>", columns, 2), Sheet("Two", columns[:1])], tmp_path / "a.xlsx")
    page, second = openpyxl.load_workbook(tmp_path / "a.xlsx")
    found = [list(column[1:]) for column in zip(*page.values, strict=True)]
    assert found[:3] == [texts, [2**40, None, -1], [1e-20, 0.1, None]]
    assert found[3:] == [[n] * 3 for n in range(800)]
    assert (page.title, second.title, page.freeze_panes) == ("Jo's <1>", "Two", "C2")
    assert (page.print_title_rows, page.column_dimensions["A"].width) == ("$1:$1", 30)
    assert page["A2"].data_type == "s" and page["A1"].quotePrefix and page["A2"].quotePrefix
    assert page["A1"].font.b and not page["A2"].font.b and page["A2"].alignment.wrap_text
    assert [page[at].number_format for at in ("B2", "C2", "C3")] == ["#,##0", '0"%"', "0.0"]
    assert page["B1"].border.bottom.color.rgb == "FF112233"
    assert (page["C2"].fill.fgColor.rgb, page["C2"].font.color.rgb) == ("FF000080", "FFFFFFFF")
    assert page["C3"].fill.patternType is None
