"""Missing cells that sums prove to be 0, as where an office prints a dash for none."""

import numpy as np

from ...notes import Note, counted
from .candidates import TableStudy


def fill_proven_zeros(study: TableStudy) -> None:
    """Write 0 in the missing parts of a total that the other parts always make up exactly."""
    for table in study.tables:
        filled, own = 0, set(table.columns)
        for partition in study.partitions:
            whole, parts = study.counts[partition.whole], [study.counts[j] for j in partition.parts]
            if whole.is_added or not own >= {whole, *parts}:
                continue
            misses = whole.values - np.nansum([part.values for part in parts], axis=0)
            if not np.nan_to_num(misses).any():
                for part in parts:
                    is_zero = np.isnan(part.values) & (misses == 0)
                    part.values = np.where(is_zero, 0, part.values)
                    filled += int(is_zero.sum())
        if filled:
            text = f"Of its missing cells, sums show {counted(filled, 'cell')} to be 0."
            table.notes.append(Note("data_zeros", f"{table.name}: {text}"))
