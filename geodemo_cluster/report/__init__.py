"""How a classification is shown: maps, charts, HTML pages and the workbook."""

from .classification import classification_report
from .workbook import classification_workbook

__all__ = ["classification_report", "classification_workbook"]
