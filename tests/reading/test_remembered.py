"""A saved model reads new files as its own was read."""

import io

import pandas as pd
import pytest
from files import CASES, written

from evoxai import load, save


@pytest.fixture
def fitted(evoxai, tmp_path):
    """Fit a list to a file; return a function that gives its predictions and notes on another."""

    def fit(path, *flags):
        out = tmp_path / "rules"
        status, _, errors = evoxai(
            "explain", path, "--method=list", "--direct", "--out", out, *flags
        )
        assert status == 0, errors

        def predict(data, *flags):
            status, output, notes = evoxai("predict", out / "model.json", data, *flags)
            assert status == 0, notes
            return pd.read_csv(io.StringIO(output), dtype=str), notes

        return predict

    return fit


def test_a_missing_value_code_is_remembered(fitted, tmp_path):
    predict = fitted(CASES / "flag_missing.csv", "--missing=-999")
    rows, notes = predict(CASES / "flag_missing.csv")
    assert rows["prediction"][rows["level"] == "-999"].tolist() == ["high"] * 41
    assert "41 row(s) have a gap" in notes
    assert "As when the model was fitted, a gap is marked by '-999'" in notes

    save(load(path := tmp_path / "rules" / "model.json"), path)
    assert predict(CASES / "flag_missing.csv")[0].equals(rows)


def test_the_decimal_mark_is_remembered_until_a_file_proves_another(fitted, tmp_path):
    predict = fitted(CASES / "flag_decimal.csv", "--decimal", ",")
    rows, _ = predict(CASES / "flag_decimal.csv")
    assert rows.equals(predict(CASES / "flag_decimal.csv", "--decimal", ",")[0])
    assert (rows["prediction"] == rows["result"]).mean() > 0.95
    rows, _ = predict(written(tmp_path, "mass,age\n9000.5,40\n8.944,40\n"))
    assert rows["prediction"].tolist() == ["heavy", "light"]


def test_a_mark_that_another_column_proved_is_remembered(fitted, tmp_path):
    lines = [f"{n}.500;0,5;{'heavy' if n > 5 else 'light'}\n" for n in range(1, 10)]
    predict = fitted(written(tmp_path, "mass;share;y\n" + "".join(lines * 8)))
    rows, _ = predict(written(tmp_path, "mass\n8.500\n1.500\n", "new.csv"))
    assert rows["prediction"].tolist() == ["heavy", "light"]


def test_a_file_without_a_header_and_in_another_encoding(fitted, tmp_path):
    text = "Омск,north\nСочи,south\nNA,west\n" * 20  # noqa: RUF001
    flags = "--no-header", "--encoding", "cp1251", "--no-cleaning"
    predict = fitted(written(tmp_path, text.encode("cp1251")), *flags)
    for content in (text.encode("cp1251"), text.encode(), f"x0,x1\n{text}".encode()):
        rows, _ = predict(written(tmp_path, content, "new.csv"))
        assert rows["prediction"].tolist() == ["north", "south", "west"] * 20


def test_the_sheet_is_remembered_where_a_workbook_has_it(fitted, tmp_path):
    table = pd.read_csv(CASES / "same_heading.csv")
    with pd.ExcelWriter(path := tmp_path / "data.xlsx") as writer:
        table.head(50).to_excel(writer, sheet_name="Draft", index=False)
        table.to_excel(writer, sheet_name="Final", index=False)
    predict = fitted(path, "--sheet", "final")
    assert len(predict(path)[0]) == 100
    table.head(20).to_excel(path, index=False)
    assert len(predict(path)[0]) == 20


def test_predict_finds_the_second_of_two_columns_with_one_heading(fitted):
    rows, _ = fitted(CASES / "same_heading.csv")(CASES / "same_heading.csv")
    assert (rows["prediction"] == rows["result"]).mean() > 0.95


@pytest.mark.parametrize(("name", "row"), [("total_row.csv", 82), ("types_row.csv", 2)])
def test_predict_answers_only_for_cases(name, row, fitted):
    rows, notes = fitted(CASES / name)(CASES / name)
    assert len(rows) == 80
    assert f"Skipped row {row}" in notes
