import pytest
from real_layers import needs_shared

from benchmarks.published import INDICES, our_indices
from geodemo_cluster import FPCM, IT2FPCM

REPRODUCED = [
    case for case in INDICES if case[0] in (FPCM, IT2FPCM) and case != (IT2FPCM, "haberman")
]


@needs_shared
@pytest.mark.parametrize(("method", "data"), REPRODUCED)
def test_table_3_2_of_the_thesis(method, data):
    assert our_indices(method, data) == pytest.approx(INDICES[method, data], abs=1e-4)
