"""Keeping text from being run as a formula when a spreadsheet opens it."""

import re

FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)\s*([-+=@]|of:=)")  # but a signed number is none


def escape_formula(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if FORMULA.match(text) else text


def escape_reversibly(text: str) -> str:
    """Also marks text that only looks marked, so that `unescape_formula` gives back any text."""
    return f"'{text}" if FORMULA.match(text.lstrip("'")) else text


def unescape_formula(text: str) -> str:
    return text.removeprefix("'") if FORMULA.match(text.lstrip("'")) else text
