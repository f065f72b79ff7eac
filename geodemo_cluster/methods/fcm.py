"""Fuzzy c-means (Bezdek): U = F(D);  V = mean(U^m). The equations are `Rule`'s."""

from dataclasses import dataclass

from ..fitting.estimator import Estimator
from ..fitting.loop import Problem
from ..fitting.rules import Rule
from ..fitting.setting import Setting


@dataclass(eq=False, repr=False, kw_only=True)
class FCM(Estimator):
    """Fuzzy c-means, which ignores geography."""

    def _pose(self, setting: Setting, m: float) -> Problem:
        return Problem(setting.rows, Rule(m))
