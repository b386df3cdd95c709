"""Quick operations on Arrow's arrays of text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evoxai._core.types import Booleans

_NULL = pa.scalar(None, pa.string())


def as_text(column: pd.Series) -> pa.Array:
    """Return a column of text as one Arrow array."""
    text = column.array.__arrow_array__()
    if isinstance(text, pa.Array):
        return text
    if text.num_chunks == 1:
        return text.chunk(0)
    return text.combine_chunks()


def matching(words: pa.Array, pattern: str) -> Booleans:
    """Tell which words hold a pattern."""
    found = pc.match_substring_regex(words, pattern)
    if found.null_count:
        found = found.fill_null(False)
    return found.to_numpy(zero_copy_only=False)


def only(words: pa.Array, is_kept: Booleans) -> pa.Array:
    """Replace the other words by null."""
    if is_kept.all():
        return words
    return pc.if_else(is_kept, words, _NULL)


def characters(words: pa.Array) -> bytes:
    """Return all the words as one run of UTF-8, in which a search for a sign is instant."""
    if words.null_count:
        words = words.drop_null()
    _, offset_buffer, content = words.buffers()
    offset_type = np.int32 if words.type == pa.string() else np.int64
    offsets = np.frombuffer(offset_buffer, offset_type)
    start = offsets[words.offset]
    end = offsets[words.offset + len(words)]
    return bytes(content or b"")[start:end]
