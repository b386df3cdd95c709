"""The code in earlier releases' manuals and examples still runs. Never rewrite those files."""

import runpy
from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).parent.glob("fixtures/programs/*/*.py.txt"))


@pytest.mark.slow
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_program_runs(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out
