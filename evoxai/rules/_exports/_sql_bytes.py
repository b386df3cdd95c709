r"""A category in a column of bytes.

``predict`` reads bytes as UTF-8 text, with an escape such as ``\xfc`` for a byte that is not.
Engines turn bytes into text each in their own way. Every function here takes a category, and
returns the SQL of what an engine makes of its bytes, or ``None`` if that is the category itself.
"""

import re

_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


def unchanged(text_type: str, text: str) -> str | None:
    """For engines that cast bytes to text unchanged, even where they are not UTF-8."""
    if _bytes_of(text) == text.encode():
        return None
    return f"CAST(X'{_bytes_of(text).hex()}' AS {text_type})"


def in_hexadecimal(text: str) -> str:
    """For PostgreSQL."""
    return f"'\\x{_bytes_of(text).hex()}'"


def with_escapes(text: str) -> str | None:
    """For DuckDB, which keeps plain ASCII characters other than quotes and the backslash."""
    shown = ""
    for byte in _bytes_of(text):
        if chr(byte).isascii() and chr(byte).isprintable() and chr(byte) not in "\\'\"":
            shown += chr(byte)
        else:
            shown += f"\\x{byte:02X}"
    if shown == text:
        return None
    return f"'{shown}'"


def _bytes_of(text: str) -> bytes:
    return _ESCAPED_BYTE.sub(lambda match: bytes.fromhex(match[1].decode()), text.encode())
