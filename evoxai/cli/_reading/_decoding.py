"""From a file's bytes to its text."""

from typing import NamedTuple

from evoxai._tables import FileOptions

_SAMPLE_LETTERS = 1 << 18
_MOST_PADDING = 0.05  # A larger share of NUL letters means that the file is not text.
_DOS_END_OF_FILE = "\x1a"


class Decoded(NamedTuple):
    """A file's text as UTF-8, with a note if its encoding was a guess."""

    content: bytes
    notes: list[str]


def decode(content: bytes, options: FileOptions) -> Decoded:
    """Decode a file in the encoding that the user names, or else in the one that it shows."""
    if not content:
        return Decoded(content, [])
    notes = []
    if options.encoding:
        text = _decode_as(content, options.encoding)
    else:
        text, guess = _decode_by_guess(content, options.usual.encoding)
        if not guess.startswith("Utf"):
            notes.append(f"Read as {guess}; if letters look wrong, set --encoding.")
    sample = text[:_SAMPLE_LETTERS]
    if sample.count("\0") > _MOST_PADDING * len(sample):
        raise ValueError("The file is not plain text. If it is UTF-16, add --encoding utf-16-le.")
    text = text.removeprefix("\N{BYTE ORDER MARK}").removesuffix(_DOS_END_OF_FILE)
    return Decoded(text.encode(), notes)


def _decode_as(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        row = content[: error.start].count(b"\n") + 1
        raise ValueError(
            f"The file is not {encoding}, as --encoding says: row {row} has the byte "
            f"{content[error.start]:#04x}."
        ) from error


def _decode_by_guess(content: bytes, usual: str | None) -> tuple[str, str]:
    """Return the text, and the name of its encoding: Unicode, else the usual one."""
    import bs4  # Each format's library loads only for its own files.

    likeliest = ["utf-8", usual or "windows-1252"]
    if usual and usual.startswith(("utf-16", "utf-32")) and b"\0" in content:
        likeliest.reverse()  # Without its mark, such text can pass for UTF-8.
    decoded = bs4.UnicodeDammit(content, user_encodings=likeliest)
    text = decoded.unicode_markup or ""
    if text and decoded.contains_replacement_characters:
        raise ValueError("The file's encoding is unknown. Name it with --encoding.")
    encoding = decoded.original_encoding or "utf-8"
    return text, encoding.title()
