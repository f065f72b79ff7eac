import subprocess
import sys

import pytest
from real_layers import ROOT

CAPPED = """
import resource
import numpy as np
import scipy.sparse, scipy.spatial
from geodemo_cluster import *

xy = np.random.default_rng(0).random((200_000, 2))
with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000,) * 2)
for attempt in (
    lambda: FCM(101).fit(xy),
    lambda: weights.from_distances(np.broadcast_to(1.0, (200_000, 200_000))),
    lambda: weights.gravity(xy).in_order(np.arange(200_000)),
    lambda: weights.gravity(xy).toarray(),
    lambda: weights.gravity(xy, distance_decay=17),
    lambda: weights.nearest(xy, 1000),
    lambda: weights.within(xy, 0.5),
    lambda: subdivide(FCM(27), xy, np.ones(200_000)),
    lambda: subdivide(FCM(2), xy, np.arange(200_000)),
):
    try:
        attempt()
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_every_limit_is_refused_by_name_under_a_memory_cap():
    done = subprocess.run([sys.executable, "-c", CAPPED], cwd=ROOT, capture_output=True, text=True)
    limits = ["100", "20,000", "20,000", "20,000", "16", "50,000,000", "50,000,000", "26", "1,000"]
    messages = done.stdout.splitlines()
    assert len(messages) == len(limits), done.stderr
    assert all(limit in message for limit, message in zip(limits, messages, strict=True))
