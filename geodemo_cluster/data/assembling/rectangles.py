"""Splitting a plain text file with pyarrow, which is faster than `csv` and releases the GIL."""

import csv
import io
from importlib import import_module

import numpy as np

from ...checks import Array


def split_rectangle(text: str, separator: str) -> tuple[Array, list[str]] | None:
    """Give the cells as positions among the distinct texts, of which the blank is the first.

    Returns None where `csv` might read them otherwise, as when the rows differ in length.
    """
    width = len(next(csv.reader(io.StringIO(text[: 2**17], newline=""), delimiter=separator), ()))
    if not width or "\0" in text:
        return None
    names = list(map(str, range(width)))
    try:
        pa, arrow_csv = import_module("pyarrow"), import_module("pyarrow.csv")
        table = arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(use_threads=False, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except (ImportError, ValueError):
        return None
    chunks = [chunk for column in table.columns for chunk in column.chunks]
    encoded = pa.chunked_array(chunks, pa.string()).dictionary_encode().combine_chunks()
    # Through the buffers, since `to_numpy` would import pandas.
    indices = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))
    _, offsets, letters = encoded.dictionary.buffers()
    offsets = np.frombuffer(offsets, np.int32, len(encoded.dictionary) + 1)
    sizes, letters = np.diff(offsets), np.frombuffer(letters, np.uint8, offsets[-1])
    # Spaces may hide an opening quote, and a huge cell shows one that was never closed.
    is_padded = (letters[offsets[:-1][sizes > 0]] == ord(" ")).any()
    if is_padded or sizes.max() > csv.field_size_limit():
        return None
    texts = np.insert(letters, offsets[1:], 0).tobytes().decode().split("\0")
    by_column = indices.reshape(width, -1)
    order = _in_reading_order(by_column, len(sizes))
    order = order[sizes[order] > 0]
    places = np.zeros(len(sizes), np.int32)
    places[order] = np.arange(1, len(order) + 1)
    return places.take(by_column).T, ["", *np.array(texts, object)[order].tolist()]


def _in_reading_order(by_column: Array, count: int) -> Array:
    """Sort `count` numbers by where they first come, going along each row in turn."""
    backwards, firsts = by_column.T.ravel()[::-1], np.empty(count, np.int32)
    firsts[backwards] = np.arange(len(backwards), dtype=np.int32)[::-1]
    return np.argsort(firsts, kind="stable")
