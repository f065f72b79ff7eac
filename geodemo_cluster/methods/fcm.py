"""Fuzzy c-means (Bezdek): U = F(D);  V = mean(U^m). The equations are those of `Equations`."""

from dataclasses import dataclass

from ..docstrings import documented
from ..engine.dataset import ScaledData
from ..engine.equations import Equations
from ..engine.estimator import Estimator
from ..engine.loop import Problem


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class FCM(Estimator):
    """Fuzzy c-means, which ignores geography."""

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        return Problem(data.rows, Equations(m))
