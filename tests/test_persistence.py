import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import KINDS, patients, plane, quick
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.svm import SVC

from evoxai import explain, load, save

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("make_data", [patients, plane])
def test_a_loaded_model_is_the_saved_one(kind, make_data, tmp_path):
    X, y = make_data()
    model = quick(kind, class_weight=dict.fromkeys(np.unique(y), 2)).fit(X, y)
    save(model, tmp_path / "a.json")
    loaded = load(tmp_path / "a.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.predict(X).dtype == model.predict(X).dtype
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(clone(loaded).fit(X, y).predict(X), model.predict(X))
    save(loaded, tmp_path / "b.json")
    assert (tmp_path / "b.json").read_text() == (tmp_path / "a.json").read_text()


@pytest.mark.parametrize("kind", ["network", "fuzzy", "ldnm", "mdt", "surrogate"])
def test_files_of_format_1_still_open(kind):
    """These files must never be written again: they stand for what users have stored."""
    table = pd.read_csv(FIXTURES / "format1" / "rows.csv")
    model = load(FIXTURES / "format1" / f"{kind}.json")
    X = table[model.feature_names_in_]
    assert model.predict(X).tolist() == table[kind].tolist()
    np.testing.assert_allclose(
        model.predict_proba(X)[:, 0], table[f"{kind}_probability"], atol=1e-9
    )


def test_a_foreign_black_box_is_left_out(tmp_path):
    X, y = plane()
    model = explain(SVC().fit(X, y), X, surrogate=quick("fuzzy"), n_queries=0)
    with pytest.warns(UserWarning, match=r"\(SVC\) is not stored"):
        save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert str(loaded.rules_) == str(model.rules_)
    with pytest.raises(ValueError, match="black box was not stored"):
        loaded.fidelity(X)
    loaded.black_box_ = model.black_box_
    assert loaded.fidelity(X) == model.fidelity(X)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:500], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: json.dumps([1]), "not an evoxai model"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "upgrade evoxai"),
        (lambda text: text.replace('"Term"', '"os.system"'), "damaged"),
        (lambda text: text.replace('"column": ', '"column": 99'), "damaged"),
        (lambda text: text.replace('"front_"', '"lost"'), "damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_error(damage, cause, tmp_path):
    path = tmp_path / "model.json"
    path.write_text(damage((FIXTURES / "format1" / "fuzzy.json").read_text()))
    with pytest.raises(ValueError, match=cause):
        load(path)


def test_a_failed_save_loses_nothing(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("earlier")
    with pytest.raises(NotFittedError):
        save(quick("fuzzy"), path)
    with pytest.raises(TypeError, match="SVC"):
        save(SVC(), path)

    def disk_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        save(load(FIXTURES / "format1" / "fuzzy.json"), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")
