"""The base of every plain fitted model."""

from evoxai._model._base import Model, closeness, comparable, in_batches

__all__ = ["Model", "closeness", "comparable", "in_batches"]
