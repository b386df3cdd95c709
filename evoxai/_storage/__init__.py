"""The model file: its frame, its plain values and its older versions."""

from evoxai._storage._model_file import (
    RULE_TYPES,
    decode,
    encode,
    encode_setting,
    model_text,
    open_model,
    read_rules,
)

__all__ = [
    "RULE_TYPES",
    "decode",
    "encode",
    "encode_setting",
    "model_text",
    "open_model",
    "read_rules",
]
