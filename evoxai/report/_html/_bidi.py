"""Setting right-to-left names apart, so that they cannot reorder the words around them."""

import re
from collections.abc import Iterable

from markupsafe import escape

_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"  # Hebrew, Arabic and their neighbours
_WORDS = f"{_LETTER}(?:[ _\u200c\u200d]*{_LETTER})*"
# All text is escaped, so a < always opens a tag.
_TAG_AND_TEXT = re.compile(r"(<(\w*)[^>]*>)([^<]*)")
_SCRIPT_OR_STYLE = re.compile(r"(<script.*?</script>|<style.*?</style>)", re.DOTALL)
_WITHOUT_TAGS = {"option", "title", "text"}  # The last is SVG's.
# Unlike these marks, a tag leaves nothing behind in rules that a reader copies from the page.
_IN_MARKS = "\N{FIRST STRONG ISOLATE}\\g<0>\N{POP DIRECTIONAL ISOLATE}"
_IN_TAGS = r"<bdi>\g<0></bdi>"


def right_to_left_pattern(names: Iterable[str]) -> str:
    """Match each such name whole, with its digits and brackets, and then any other such words."""
    right_to_left = {name for name in names if re.search(_LETTER, name)}
    longest_first = sorted(right_to_left, key=lambda name: (-len(name), name))
    return "|".join([*map(re.escape, longest_first), _WORDS])


def isolate(markup: str, names: Iterable[str]) -> str:
    """Isolate the right-to-left names and words in the text of HTML or SVG."""
    if not re.search(_LETTER, markup):
        return markup
    pattern = re.compile(right_to_left_pattern(str(escape(name)) for name in names))

    def in_text(match: re.Match[str]) -> str:
        tag, tag_name, text = match.groups()
        if tag_name in _WITHOUT_TAGS:
            return tag + pattern.sub(_IN_MARKS, text)
        return tag + pattern.sub(_IN_TAGS, text)

    parts = _SCRIPT_OR_STYLE.split(markup)
    outside = slice(0, None, 2)
    parts[outside] = [_TAG_AND_TEXT.sub(in_text, part) for part in parts[outside]]
    return "".join(parts)
