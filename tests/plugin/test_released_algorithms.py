"""Users' Processing models store the names of parameters and outputs, and the order of choices."""

import json
import re
from pathlib import Path

import pytest
from qgis.core import QgsApplication

STORED = Path(__file__).parent / "fixtures" / "0988401_algorithms.json"
RELEASED = json.loads(STORED.read_text("utf-8"))


def words(label):
    return set(re.findall(r"\w+", label.casefold()))


@pytest.mark.parametrize("name", RELEASED)
def test_an_algorithm_keeps_its_names_and_the_order_of_its_choices(name):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"geodemo:{name}")
    released = RELEASED[name]
    assert {p.name() for p in algorithm.parameterDefinitions()} >= {*released["parameters"].split()}
    assert {o.name() for o in algorithm.outputDefinitions()} >= {*released["outputs"].split()}
    for parameter, joined in released["choices"].items():
        before, now = joined.split(" | "), algorithm.parameterDefinition(parameter).options()
        for place, label in enumerate(before):
            # A label may gain words, but the first that holds all of its name is still here.
            fitting = [words(label.partition(":")[0]) <= words(option) for option in now]
            assert label == now[place] or fitting.index(True) == place, label
