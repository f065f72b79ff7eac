"""How a classification is shown: colours, charts and HTML pages."""

from .classification import classification_report

__all__ = ["classification_report"]
