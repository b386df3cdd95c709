"""Numbers as people write them: with either decimal mark, thousands, a unit or brackets."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evoxai._core.types import Booleans, Floats

_DIGIT = re.compile(rb"\d")
UNITS = "$€£¥₹%"
_NULL = pa.scalar(None, pa.string())
_FIRST_WORDS = 20
_FULL_WIDTH = "\N{FULLWIDTH DIGIT ZERO}".encode()[:2]  # All their digits start so.
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUP_MARKS = _SPACES + "'\N{RIGHT SINGLE QUOTATION MARK}"
_MINUS = "\N{MINUS SIGN}\N{EN DASH}-"
DOUBTFUL = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"  # a fraction, or thousands


def _pattern(decimal: str, group: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group}{_GROUP_MARKS}]\d{{3}})+|\d+)"
    size = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    unit, sign = f"[{_SPACES}]*[{UNITS}]?[{_SPACES}]*", f"[+{_MINUS}]"
    amount = unit + size + unit
    return rf"^{unit}(?:{sign}?{amount}|\({amount}\)|{amount}[{_MINUS}]){unit}$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def matching(words: pa.Array, pattern: str) -> Booleans:
    """Tell which words hold a pattern."""
    found = pc.match_substring_regex(words, pattern)
    return (found.fill_null(False) if found.null_count else found).to_numpy(zero_copy_only=False)


def only(words: pa.Array, is_kept: Booleans) -> pa.Array:
    """Replace the other words by null."""
    return words if is_kept.all() else pc.if_else(is_kept, words, _NULL)


def narrowed(words: pa.Array) -> pa.Array:
    """Turn the full-width digits of East Asian keyboards into plain ones."""
    return pc.utf8_normalize(words, "NFKC") if _FULL_WIDTH in characters(words) else words


def characters(words: pa.Array) -> bytes:
    """Return all the words as one run of UTF-8, in which a search for a sign is instant."""
    words = words.drop_null() if words.null_count else words
    _, offsets, content = words.buffers()
    bounds = np.frombuffer(offsets, np.int32 if words.type == pa.string() else np.int64)
    return bytes(content or b"")[bounds[words.offset] : bounds[words.offset + len(words)]]


def parse(words: pa.Array, decimal: str, percent_as_fraction: bool) -> Floats:
    """Return the words' values under a decimal mark, and NaN for those that are no numbers."""
    signs = characters(words)
    if not _DIGIT.search(signs):
        return np.full(len(words), np.nan)
    if (plain := _plain_values(words, signs, decimal)) is not None:
        return plain
    if not matching(words, r"^[^a-zA-Z]*\d").any():
        return np.full(len(words), np.nan)
    words = only(words, matching(words, _PATTERNS[decimal]))
    digits = pc.replace_substring_regex(words, rf"^[^\d.,]+|[^\d.,]+$|[^-+\deE{decimal}]", "")
    digits = pc.replace_substring(digits, ",", ".")
    values = _values(digits)
    if percent_as_fraction and (is_percent := matching(words, "%")).any():
        # 33.3e-2 is the number that a workbook stores for 33.3%, and 33.3 / 100 is not.
        is_plain = is_percent & ~matching(digits, "[eE]")
        values[is_percent] /= 100
        values[is_plain] = _values(pc.binary_join_element_wise(digits.filter(is_plain), "e-2", ""))
    return np.where(matching(words, rf"^\D*[({_MINUS}]|[{_MINUS}]\D*$"), -values, values)


def parse_if_evident(words: pa.Array) -> Floats | None:
    """Return the values of plain numbers whose first few prove the decimal mark, as most do."""
    signs = characters(words)
    decimal = "," if b"," in signs else "."
    # In 1,2 the comma may join two answers, but hardly in 0,2 or 1,2345.
    telling = r"\.(?!\d{3}$)|\b0\." if decimal == "." else r",\d{4}|\b0,|,0\d?$"
    first = filter(None, words[:_FIRST_WORDS].tolist())
    if decimal.encode() in signs and not any(re.search(telling, word) for word in first):
        return None
    values = _plain_values(words, signs, decimal)
    return None if values is None or np.isnan(values).any() else values


def _plain_values(words: pa.Array, signs: bytes, decimal: str) -> Floats | None:
    if signs.translate(None, b"0123456789+-eE" + decimal.encode()):
        return None
    with suppress(pa.ArrowInvalid):
        return _values(words if decimal == "." else pc.replace_substring(words, ",", "."))
    return None


def _values(numerals: pa.Array) -> Floats:
    values = numerals.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)
