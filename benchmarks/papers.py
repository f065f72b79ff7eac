"""The published figures of the three papers, beside ours. It needs ../shared/data."""

import sys
from functools import partial

import numpy as np

from geodemo_cluster import FCM, FGWC, KFGC, MIPFGWC, CollapseError, weights
from geodemo_cluster.data import contexts
from geodemo_cluster.evaluation import assess

from .data import SHARED, layer, numbers, read_csv
from .published import INDICES, RATES, labelled, our_indices, our_rates
from .timing import row, seconds, table


def main() -> None:
    if not SHARED.is_dir():
        sys.exit(f"The papers' data is expected in {SHARED}.")
    _ant_colony()
    _kernel()
    _thesis()


def _ant_colony() -> None:
    data = layer("indonesia_provinces", ("x",))
    D = numbers(list(read_csv("indonesia_provinces_distance.csv").values())[1:])
    w, context = weights.from_distances(D, data.population, 1, 1), contexts.high(data.population, 0)
    table(
        "FGWC-ACO on 33 provinces × 110 fields, with alpha = 0.5 and a = b = 1. Published: 3 "
        "and 3.6 times faster with CUDA, at the same CE",
        *(
            "Clusters",
            "m = 2, as published",
            "Automatic m: CE",
            "Seconds",
            "With a context: CE",
            "Seconds",
        ),
    )
    for c in range(2, 11):
        model, cells = FGWC(c, alpha=0.5, search="aco"), []
        try:
            notes = model.clone(fuzzifier=2).fit_quietly(data.X, weights=w).notes_
            published = ", ".join(note.code for note in notes) or "fits"
        except CollapseError:
            published = "all centres merge"
        for relevance in (None, context):
            time = seconds(partial(model.fit_quietly, data.X, weights=w, context=relevance))
            cells += [assess(model, data.X, context=relevance)["PE"], time]
        row(c, published, *cells)


def _kernel() -> None:
    X, truth = labelled("coil2000")
    table("Accuracy on COIL 2000, per cent", "Method", "Published", "Ours")
    for method, published in ((KFGC, 94.1), (MIPFGWC, 87.6), (FGWC, 83.1)):
        hits = (method(2, alpha=1).fit_quietly(X).labels_ == truth).mean()  # it has no locations
        row(method.__name__, published, 100 * max(hits, 1 - hits))
    row("Always the majority class", "", f"{100 * np.bincount(truth).max() / len(truth):.2f}")

    data = layer("world_countries", ("pct_", "fertility", "life_exp"))
    methods = KFGC, MIPFGWC, FGWC, FCM
    table(
        "IFV on world countries. Published, on another UN table: KFGC > MIPFGWC > FGWC",
        "Clusters",
        *(m.__name__ for m in methods),
    )
    for c in range(2, 8):
        row(
            c,
            *(
                assess(m(c).fit_quietly(data.X, weights=data.gravity()), data.X)["IFV"]
                for m in methods
            ),
        )


def _thesis() -> None:
    def joined(values: object, form: str) -> str:
        return " / ".join(format(value, form) for value in values)

    table(
        "The thesis' Table 3.2: PC / CE / XB", "Method", "Data", "Published", "Ours", "Within 1e-4"
    )
    for (method, name), published in INDICES.items():
        ours = our_indices(method, name)
        agrees = "yes" if np.allclose(ours, published, 0, 1e-4) else "no"
        row(method.__name__, name, joined(published, ".6g"), joined(ours, ".6f"), agrees)
    table(
        "Its Tables 2.6 and 3.6: variables kept; TPR / FPR of GrFPCM; of AGrIT2FPCM",
        "Data",
        "Published",
        "Ours",
    )
    for name, published in RATES.items():
        row(
            name,
            *(
                f"{kept}; {joined(a, '.1f')}; {joined(b, '.1f')}"
                for kept, a, b in (published, our_rates(name))
            ),
        )
