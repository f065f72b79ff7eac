"""What the cells, rows and columns of a published table mean."""

from .cells import Cells, Reading

__all__ = ["Cells", "Reading"]
