"""Stored numbers that a parser may have misread, taking 2.442 for two and a bit.

Nothing here changes them: only the file's own text can say what they were.
"""

import numpy as np

from ...checks import Array, RowNamer
from ...errors import InputError
from .samples import are_whole, spaced


def refuse_lost_thousands(name: str, values: Array, had_them: bool, describe_row: RowNamer) -> None:
    """Stop at a field that plainly looks misread. `had_them` says that it once had thousands."""
    if not (_falls_back_at_1000(values) or (had_them and may_have_lost_thousands(values))):
        return
    row = int(np.argmax(np.isfinite(values) & ~are_whole(values)))
    whole = np.max(values[are_whole(values)], initial=0)
    raise InputError(
        f"Field '{name}' holds '{values[row]:.3f}' in {describe_row(row)}, beside whole numbers "
        f"such as {whole:.0f}. Its thousands separators seem to have been read as decimal points. "
        "Load the original file again, with its fields as text. If the numbers are right as they "
        "stand, set the decimal mark to point."
    )


def may_have_lost_thousands(values: Array) -> bool:
    """Whether numbers under 1,000 with three decimals stand beside many that are whole."""
    for part in values[:200], values:
        part = part[np.isfinite(part) & (part > -99)]
        fractions = part[~are_whole(part)]
        if (abs(part) >= 1000).any() or (abs(fractions) < 1).any():
            return False
        if not are_whole(fractions * 1000).all():
            return False
    if not fractions.size or are_whole(fractions * 100).mean() > 0.7:
        return False
    # One value in a thousand is whole by chance, and rates heap at a limit such as 100.
    bare = np.unique(part[(part != 0) & are_whole(part)], return_counts=True)[1]
    are_many = bare.sum() > len(part) / 50 and (bare.max() == 1 or len(bare) > 2)
    return bool(are_many) or _tops_the_decimals(part)


def _falls_back_at_1000(values: Array) -> bool:
    """Whether whole hundreds stand among small decimals, as 850 and 2.442 do once misread."""
    part = spaced(values, 1000)
    part = part[np.isfinite(part) & (part > 0)]
    is_whole = are_whole(part)
    whole, fractions = np.unique(part[is_whole]), part[~is_whole]
    if not fractions.size or fractions.min() < 1:
        return False
    stand_above = (
        len(whole) > 1 and whole[-1] > 100 and np.median(whole) > 10 * np.median(fractions)
    )
    return (stand_above or _tops_the_decimals(values)) and may_have_lost_thousands(values)


def _tops_the_decimals(values: Array) -> bool:
    """Whether a few whole hundreds, and no round limit, stand far above nothing but decimals."""
    top = np.fmax.reduce(values)
    if not (100 < top < 999 and are_whole(top) and top % 50):
        return False
    rest = values[(values > 0) & ~(are_whole(values) & (values > 100))]
    return bool(rest.size and top > 5 * rest.max() and are_whole(rest).mean() < 0.005)
