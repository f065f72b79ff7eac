"""pyarrow splits a text file as `csv` does, or leaves it to `csv`."""

import io
from functools import partial

import numpy as np
import pytest

from geodemo_cluster import InputError
from geodemo_cluster.data.assembling import files
from geodemo_cluster.data.assembling.rectangles import split_rectangle

pytest.importorskip("pyarrow")
CELLS = ["", "1", "1 ", "é", "NA", '""', '"1"', '"a,b"', '"a\nb"', '"a""b"', 'a"b', '"a"b', "\xa0"]
ODD_CELLS = [" 1", ' "a,b"', '"open', "\r", "\n", ",", "\ufeff", "\0x"]


def read(text, sizes, monkeypatch, encoding="utf-8"):
    monkeypatch.setattr(files, "SIZES_FOR_ARROW", sizes)
    file = files.SourceFile("t.csv", 1, partial(io.BytesIO, text.encode(encoding)))
    (grid,) = files.read_grids(file, encoding)
    return grid.cells.tolist(), grid.texts, grid.separator


def test_any_text_gives_the_same_grid(monkeypatch):
    rng, split = np.random.default_rng(0), 0
    for _ in range(400):
        cells = rng.choice(CELLS + ODD_CELLS * (rng.random() < 0.3), rng.integers(1, 5, 2))
        sign, end = rng.choice([*",;\t"]), rng.choice(["\n", "\r\n", "\r", "\n\n"])
        text = end.join(map(sign.join, cells)) + str(end) * int(rng.integers(2))
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
        assert read(text, [1], monkeypatch, encoding) == read(text, [], monkeypatch, encoding), text
        split += split_rectangle(text, sign) is not None
    assert split > 200


def test_a_quote_that_is_never_closed_does_not_swallow_the_rows_below(monkeypatch):
    with pytest.raises(InputError, match="Could not read"):
        read('id,name\n1,"open\n' + "2,b\n" * 50_000, [1], monkeypatch)


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_CELLS", 3)
    with pytest.raises(InputError, match="over 3 cells"):
        read("a,b\n1,2\n", [1], monkeypatch)
