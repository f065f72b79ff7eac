"""Writing the layers and the documents at once, since GDAL, GEOS and zlib release the GIL."""

from collections import deque
from collections.abc import Callable, Sequence

from ...geodemo_cluster.compute import in_background, progress

Work = Callable[[], None]


def run_side_by_side(own: Sequence[Work], shared: Sequence[Work]) -> None:
    """Do `own` on this thread, while another starts on `shared`, and then help with that.

    A QGIS layer must stay with this thread. A failure or a cancel stops both.
    """
    waiting, total, done = deque(shared), len(own) + len(shared), list[Work]()

    def run(work: Work) -> None:
        with progress.stage(len(done) / total, (len(done) + 1) / total):
            work()
        done.append(work)

    def run_shared() -> None:
        try:
            while True:
                try:
                    work = waiting.popleft()
                except IndexError:
                    return
                run(work)
        finally:
            waiting.clear()

    with in_background(run_shared) as wait_for_helper:
        for work in own:
            run(work)
        run_shared()
        wait_for_helper()
