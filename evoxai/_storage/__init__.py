"""The model file: its frame, its plain values and its older versions."""

from evoxai._storage._model_file import model_text, open_model, read_rules
from evoxai._storage._values import RULE_TYPES, decode, encode, encode_setting

__all__ = [
    "RULE_TYPES",
    "decode",
    "encode",
    "encode_setting",
    "model_text",
    "open_model",
    "read_rules",
]
