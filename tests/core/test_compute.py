import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from real_layers import ROOT
from samples import CPU_BACKENDS, quadrants

from geodemo_cluster import FGWC, Cancelled, weights
from geodemo_cluster.compute import choose_backend, progress, threads
from geodemo_cluster.compute.choice import NUMPY
from geodemo_cluster.compute.self_test import PRIMITIVES


def python(code, cwd=ROOT):
    code = f"import sys; sys.path.append({str(ROOT)!r})\n{code}"
    done = subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", PRIMITIVES)
@pytest.mark.parametrize("rows", [1, 4, 7, 21])
def test_compiled_twin_equals_the_array_form(name, rows):
    pytest.importorskip("numba")
    found, expected = (
        PRIMITIVES[name](backend, np.random.default_rng(rows), rows)
        for backend in (choose_backend("numba", 1)[0], NUMPY)
    )
    np.testing.assert_allclose(found, expected, rtol=2e-5)


def test_3000_areas_import_no_compiler():
    assert "numba" not in python(
        "import numpy as np; from geodemo_cluster import *\n"
        "X = np.random.default_rng(0).random((3000, 4))\n"
        "FGWC(3).fit(X, weights=weights.gravity(X[:, :2])); print(list(sys.modules))"
    ).replace("geodemo_cluster", "")


def test_broken_numba_falls_back_with_a_note_unless_it_was_asked_for(tmp_path):
    (tmp_path / "numba.py").write_text("raise SystemError('initialization failed')")
    printed = python(
        "import numpy as np; from geodemo_cluster import *\n"
        "X = np.random.default_rng(0).random((200_000, 2)); model = FCM(2).fit(X)\n"
        "print(model.backend_, model.notes_)\n"
        "try: FCM(2, backend='numba').fit(X)\n"
        "except BackendError as error: print(error)",
        tmp_path,
    )
    assert printed.startswith("numpy") and "cannot run (SystemError" in printed
    assert "numba cannot run here" in printed


@pytest.mark.parametrize(
    ("version", "in_qgis", "tried"),
    [
        ("0.62.1", True, False),
        ("0.63.0", True, True),
        ("1.0.0", True, True),
        ("0.62.1", False, True),
    ],
)
def test_qgis_never_imports_a_numba_that_may_crash_it(version, in_qgis, tried, tmp_path):
    (tmp_path / "numba.py").write_text("raise SystemError('imported')")
    (about := tmp_path / f"numba-{version}.dist-info").mkdir()
    (about / "METADATA").write_text(f"Name: numba\nVersion: {version}\n")
    printed = python(
        "from geodemo_cluster.compute import choose_backend\n"
        f"if {in_qgis}: sys.modules['qgis.core'] = sys\n"
        "print(choose_backend('cpu', 50_000)[1])",
        tmp_path,
    )
    assert ("imported" in printed) == tried
    assert (f"numba {version} can crash QGIS" in printed) != tried


def large_fit(backend="numpy"):
    X, xy, _ = quadrants(130)
    return FGWC(4, backend=backend).fit(X, weights=weights.gravity(xy))


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_thread_count_and_overlapping_fits_change_no_bit(backend, monkeypatch):
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(large_fit, [backend] * 3))
    monkeypatch.setattr(threads, "core_count", lambda: 1)
    alone = large_fit(backend)
    assert all((model.memberships_ == alone.memberships_).all() for model in together)


def test_progress_rises_to_1_and_a_listener_can_cancel_anywhere():
    heard = []
    with progress.listening(heard.append):
        large_fit()
    assert heard == sorted(heard) and heard[0] < 0.1 and heard[-1] == 1
    for at in (0, 0.1, 0.5, 0.97):

        def cancel(fraction, at=at):
            if fraction >= at:
                raise Cancelled

        with pytest.raises(Cancelled), progress.listening(cancel):
            large_fit()


def test_nested_work_finishes_and_errors_reach_the_caller():
    nested = threads.in_parallel(lambda n: sum(threads.in_parallel(abs, range(n))), range(30))
    assert nested == [n * (n - 1) // 2 for n in range(30)]
    with pytest.raises(ZeroDivisionError):
        threads.in_parallel(lambda n: 1 / (n - 17), range(30))
