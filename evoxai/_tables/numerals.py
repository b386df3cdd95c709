"""The grammar of numbers as people write them, and the words for a missing one.

The commands match files against these patterns, and the report's calculator what a reader types.
"""

CURRENCIES = "$€£¥₹"
UNITS = CURRENCIES + "%"
SPREADSHEET_ERRORS = {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
MISSING_WORDS = {"?", "na", "n/a", "nan", "null", "#n/a", "<na>", "<null>"} | SPREADSHEET_ERRORS
# These may be categories, so they mark a missing value only among numbers.
_ONLY_AMONG_NUMBERS = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none", "n.a.", "missing"}
MISSING_NUMBER_WORDS = {""} | MISSING_WORDS | _ONLY_AMONG_NUMBERS

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUP_MARKS = _SPACES + "'\N{RIGHT SINGLE QUOTATION MARK}"
_MINUS = "\N{MINUS SIGN}\N{EN DASH}-"
_IN_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"  # as in India: 10,49,489


def _number(decimal: str, group: str) -> str:
    in_thousands = rf"[1-9]\d{{0,2}}(?:[{group}{_GROUP_MARKS}]\d{{3}})+"
    whole = rf"{in_thousands}|\d+"
    if group == ",":
        whole += f"|{_IN_LAKHS}"
    size = rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    unit = f"[{_SPACES}]*[{UNITS}]?[{_SPACES}]*"
    amount = unit + size + unit
    return rf"^{unit}(?:[+{_MINUS}]?{amount}|\({amount}\)|{amount}[{_MINUS}]){unit}$"


def _decoration(decimal: str) -> str:
    return rf"^[^\d.,]+|[^\d.,]+$|[^-+\deE{decimal}]"


# Arrow and JavaScript read these regular expressions alike. The dicts are by decimal mark.
NUMBER = {".": _number(".", group=","), ",": _number(",", group=".")}
DECORATION = {".": _decoration("."), ",": _decoration(",")}
NEGATIVE = rf"^\D*[({_MINUS}]|[{_MINUS}]\D*$"
AMBIGUOUS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"  # a fraction, or thousands
DASH = f"[{_MINUS}]"
ACCOUNTING_ZERO = rf"^(?:[{CURRENCIES}][{_SPACES}]*{DASH}|{DASH}[{_SPACES}]*[{CURRENCIES}])$"
