"""From boundaries and a statistics office's downloads to one table that is ready to classify.

files → keys → layout → widening → census_table, then sums → proposal → accounts, behind `api`.
"""

from .api import Assembly, assemble, assemble_quietly, check_encoding
from .widening import parse_keep

__all__ = ["Assembly", "assemble", "assemble_quietly", "check_encoding", "parse_keep"]
