"""Parsing numbers as people write them: with either mark, thousands, a unit or brackets."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evoxai._core.types import Floats
from evoxai._tables.numerals import ACCOUNTING_ZERO, CURRENCIES, DASH, DECORATION, NEGATIVE, NUMBER
from evoxai.cli._reading._words import characters, matching, only

_DIGIT = re.compile(rb"\d")
_FIRST_WORDS = 20
_FULL_WIDTH = "\N{FULLWIDTH DIGIT ZERO}".encode()[:2]  # All their digits start so.
# What shows that a mark is decimal. In 1,2 the comma may join two answers, but hardly in 0,2.
_PROOFS = {".": r"\.(?!\d{3}$)|\b0\.", ",": r",\d{4}|\b0,|,0\d?$"}


def with_plain_digits(words: pa.Array) -> pa.Array:
    """Turn the full-width digits of East Asian keyboards into plain ones."""
    if _FULL_WIDTH in characters(words):
        return pc.utf8_normalize(words, "NFKC")
    return words


def with_accounting_zeros(words: pa.Array) -> pa.Array:
    """Write 0 for the dash that stands for it beside a currency sign."""
    all_characters = characters(words)
    if not any(sign.encode() in all_characters for sign in CURRENCIES):
        return words
    with_zeros = pc.replace_substring_regex(words, DASH, "0")
    return pc.if_else(matching(words, ACCOUNTING_ZERO), with_zeros, words)


def parse(words: pa.Array, decimal: str, percent_as_fraction: bool) -> Floats:
    """Return the words' values under a decimal mark, and NaN for those that are no numbers."""
    all_characters = characters(words)
    if not _DIGIT.search(all_characters):
        return np.full(len(words), np.nan)
    values = _parse_plain(words, all_characters, decimal)
    if values is not None:
        return values
    if not matching(words, r"^[^a-zA-Z]*\d").any():
        return np.full(len(words), np.nan)

    words = only(words, matching(words, NUMBER[decimal]))
    digits = pc.replace_substring_regex(words, DECORATION[decimal], "")
    digits = pc.replace_substring(digits, ",", ".")
    values = _to_floats(digits)
    is_percent = matching(words, "%")
    if percent_as_fraction and is_percent.any():
        values[is_percent] /= 100
        # 33.3e-2 is the number that a workbook stores for 33.3%, and 33.3 / 100 is not.
        has_no_exponent = is_percent & ~matching(digits, "[eE]")
        hundredths = pc.binary_join_element_wise(digits.filter(has_no_exponent), "e-2", "")
        values[has_no_exponent] = _to_floats(hundredths)
    return np.where(matching(words, NEGATIVE), -values, values)


def parse_if_evident(words: pa.Array) -> Floats | None:
    """Return the values of plain numbers whose first few prove the decimal mark, as most do."""
    all_characters = characters(words)
    decimal = "," if b"," in all_characters else "."
    first_words = filter(None, words[:_FIRST_WORDS].tolist())
    is_proven = any(re.search(_PROOFS[decimal], word) for word in first_words)
    if decimal.encode() in all_characters and not is_proven:
        return None
    values = _parse_plain(words, all_characters, decimal)
    if values is None or np.isnan(values).any():
        return None
    return values


def _parse_plain(words: pa.Array, all_characters: bytes, decimal: str) -> Floats | None:
    """Return the values if every word is a number without thousands, a unit or brackets."""
    other_characters = all_characters.translate(None, b"0123456789+-eE" + decimal.encode())
    if other_characters:
        return None
    if decimal == ",":
        words = pc.replace_substring(words, ",", ".")
    try:
        return _to_floats(words)
    except pa.ArrowInvalid:
        return None


def _to_floats(numerals: pa.Array) -> Floats:
    values = numerals.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)
