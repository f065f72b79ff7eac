"""All that a web map holds, unpacked without its own script."""

import base64
import json
import re
import zlib

import numpy as np


def content_of(html):
    content = json.loads(re.search('type="application/json">(.*?)</script>', html)[1])
    content["texts"] = json.loads(zlib.decompress(base64.b64decode(content["texts"])))
    for key, text in content["numbers"].items():
        planes = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8).reshape(4, -1)
        codes = 256 ** np.arange(4, dtype=np.int64) @ planes
        content["numbers"][key] = np.where(codes % 2, -(codes + 1) // 2, codes // 2)
    return content


def vertices_of(content):
    """Longitudes and latitudes."""
    steps = np.column_stack([content["numbers"][key] for key in ("eastSteps", "southSteps")])
    x, y = (steps.cumsum(axis=0) * content["cell"] + content["origin"]).T
    return np.column_stack([360 * x - 180, np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * y))))])
