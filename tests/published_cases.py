"""The tables of tests/cases, each beside its clean twin, and what each must give."""

from real_layers import ROOT

CASES = ROOT / "tests" / "cases"
# The labels are the clean twin's, and the notes hold these words.
SAME = {
    "code_once": ["'a' (-99999999 in 1 row)"],
    "code_only_warned": ["'a' (-999 in 6 rows)"],
    "code_two_kinds": ["-99997 in 3 rows and -99995 in 3 rows"],
    "code_in_population": ["'pop' (-99999999 in 6 rows)"],
    "text_decimal_comma": ["decimal comma"],
    "text_top_coded": ["'225,000+' in", "'-' in"],
    "text_flags": ["'e' in 4 rows", "':' in 2 rows"],
    "text_markers": ["'(X)' in 1 row"],
    "text_second_header": ["'Label of "],
    "rows_empty_as_zero": ["empty, with 0 in place of values: 6 areas"],
    "rows_totals": ["('Region 3 total')", "('Country')"],
    "rows_split_area": ["'Z000' (25 rows)"],
}
# The status of the rows that are set aside, and their number.
SET_ASIDE = {
    "text_second_header": ("header", 1),
    "rows_empty_as_zero": ("empty area", 6),
    "rows_totals": ("total", 4),
    "rows_split_area": ("part of an area", 24),
}
# More fields to choose, and the words of the one warning.
WARNED = {
    "code_year_zero": ([], "'a' (0 in 4 rows and 18 in 2 rows)"),
    "fields_counts": ([], "'a', 'b' and 'c'. The clusters will mostly tell large areas"),
    "fields_codes": (["area_code", "district"], "as quantities: 'area_code'"),
    "fields_margins": (["a_moe", "b_moe", "c_moe"], "'a_moe', 'b_moe' and 'c_moe'"),
}
FAILED_JOIN = r"empty in every row: 'a', 'b' and 'c'.*join.*leading zeros"
OTHER_UNITS = r"like fractions, where the model had percentages: 'a' .*'b' .*'c'"
NO_LINKS = r"No area has a neighbour.*nearest"


def separator(path):
    return ";" if path.read_text().startswith("id;") else ","
