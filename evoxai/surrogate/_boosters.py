"""What CatBoost, LightGBM and XGBoost remember of their training tables, each in its own way."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Table
from evoxai._tables import name_of, spelling
from evoxai.surrogate._categories import Categories, as_numbers, holds_text, recode
from evoxai.surrogate._trained_inputs import TrainedInputs


class _BoosterInputs(TrainedInputs):
    """A boosting library, which reads categories by their codes and all else as numbers."""

    is_booster = True

    def prepare(self, rows: pd.DataFrame, categories: Categories) -> pd.DataFrame:
        for position, (_, cells) in enumerate(rows.items()):
            if position in categories:
                cells = cells.astype("category")
                rows.isetitem(position, self._as_categories(cells, categories[position]))
            else:
                rows.isetitem(position, as_numbers(cells))
        return rows

    def _as_categories(self, cells: pd.Series, trained: pd.Index | None) -> pd.Series:
        if trained is not None:
            return recode(cells, trained)
        if pd.api.types.is_numeric_dtype(cells.cat.categories):  # They are the codes themselves.
            return as_numbers(cells)
        return cells

    def _set_columns(self, names: Sequence[str], width: int, placeholder: str) -> None:
        """Keep the names, unless the library made them up for an array."""
        self.width = width
        self.names = list(names)
        if self.names == [placeholder.format(position) for position in range(width)]:
            self.names = []


class CatBoostInputs(_BoosterInputs):
    """Any CatBoost model."""

    def __init__(self, model: Any) -> None:
        self.category_positions = model.get_cat_feature_indices() + model.get_text_feature_indices()
        self._set_columns(model.feature_names_, len(model.feature_names_), placeholder="{}")

    def categories(self, frame: pd.DataFrame) -> Categories:
        # CatBoost looks a category up by its text, so it needs no list of them.
        return dict.fromkeys(self.category_positions, pd.Index([]))

    def _as_categories(self, cells: pd.Series, trained: pd.Index | None) -> pd.Series:
        if cells.isna().any():
            raise ValueError(
                f"CatBoost takes no missing value among the categories of {cells.name!r}. Fill "
                "them in as you did for training."
            )
        if pd.api.types.is_float_dtype(cells.cat.categories):  # It refuses 3.0 for 3.
            cells = cells.cat.rename_categories(spelling)
        return cells.astype(object)


class LightGBMInputs(_BoosterInputs):
    """A LightGBM estimator, or a native booster."""

    def __init__(self, model: Any) -> None:
        booster = model
        if hasattr(model, "fit"):
            booster = model.booster_
        else:
            self.gives_risk = model.params.get("objective") == "binary"
        self._set_columns(booster.feature_name(), booster.num_feature(), placeholder="Column_{}")
        self._lists = [pd.Index(values) for values in booster.pandas_categorical or []]
        # The key is one in a model that was just trained, and the other in one read from a file.
        settings = booster.params
        declared = settings.get("categorical_column") or settings.get("categorical_feature") or ()
        self.category_positions = [position for position in declared if isinstance(position, int)]

    def stored_name(self, name: object) -> str:
        return name_of(name).replace(" ", "_")

    def categories(self, frame: pd.DataFrame) -> Categories:
        """Pair LightGBM's lists of categories with their columns, which it does not record."""
        categories: Categories = dict.fromkeys(self.category_positions)
        if not self._lists:
            return categories
        declared = set(self.category_positions)
        typed = set(np.flatnonzero(frame.dtypes == "category").tolist())
        text = {at for at, (_, cells) in enumerate(frame.items()) if holds_text(cells)}
        # An ordered category is not declared, and a declared column may hold its own codes.
        for positions in (declared | typed | text, typed | text, text):
            if len(positions) == len(self._lists):
                return categories | dict(zip(sorted(positions), self._lists, strict=True))
        raise ValueError(
            f"LightGBM was trained on {len(self._lists)} columns of the dtype 'category', and "
            "does not say which. Give the same columns that dtype (or --categorical)."
        )


class XGBoostInputs(_BoosterInputs):
    """An XGBoost estimator, or a native booster."""

    def __init__(self, model: Any) -> None:
        self._is_native = not hasattr(model, "get_booster")
        self._booster = model
        if self._is_native:
            objective = json.loads(model.save_config())["learner"]["objective"]["name"]
            self.gives_risk = objective == "binary:logistic"
        else:
            self._booster = model.get_booster()
        self.names = list(self._booster.feature_names or [])
        self.width = self._booster.num_features()
        kinds = self._booster.feature_types or []
        self.category_positions = [position for position, kind in enumerate(kinds) if kind == "c"]

    def categories(self, frame: pd.DataFrame) -> Categories:
        categories: Categories = dict.fromkeys(self.category_positions)
        if categories and hasattr(self._booster, "get_categories"):  # XGBoost 3.1 and later
            stored = self._booster.get_categories(export_to_arrow=True).to_arrow()
            for position, (_, values) in enumerate(stored):
                if values is not None:
                    categories[position] = pd.Index(values.to_pandas())
        return categories

    def wrap(self, table: Table, method: str) -> Any:
        if not (self._is_native and method == "predict"):
            return table
        from xgboost import DMatrix

        return DMatrix(table, enable_categorical=True)
