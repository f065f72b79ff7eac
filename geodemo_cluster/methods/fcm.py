"""Fuzzy c-means (Bezdek): U = F(D);  V = mean(U^m). The equations are `Rule`'s."""

from dataclasses import dataclass

from ..engine.estimator import Estimator
from ..engine.loop import Problem
from ..engine.rules import Rule
from ..engine.setting import Setting


@dataclass(eq=False, repr=False, kw_only=True)
class FCM(Estimator):
    """Fuzzy c-means, which ignores geography."""

    def _pose(self, setting: Setting, m: float) -> Problem:
        return Problem(setting.rows, Rule(m))
