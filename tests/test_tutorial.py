"""The manual's commands, run as they are printed."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"
TUTORIAL = DOCS / "tutorial.md"


def test_the_first_commands_of_their_page(evoxai, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "commands.md").read_text(encoding="utf-8")
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        status, output, errors = evoxai(*shlex.split(line)[1:])
        assert status == 0, errors
    assert len(pd.read_csv("predictions.csv")["reason 1"]) == 569
    assert "Against the true labels" in output


def test_the_path_on_german(shared_data, evoxai, tmp_path, monkeypatch):
    shutil.copy(shared_data / "wider" / "german.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    printed = []
    names = {}
    blocks = re.findall(r"```(sh|py)\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
    for language, block in blocks:
        if language == "py":
            exec(block, names)
            continue
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("evoxai "):
                status, output, errors = evoxai(*shlex.split(line)[1:])
                assert status == 0, errors
                printed.append(" ".join(output.split()))
            else:
                subprocess.run(line, shell=True, check=True)

    first, draft, approved, _, checked = printed
    assert "miss most rows that are truly bad" in first
    assert "Warning" not in draft
    assert "amount > 10000" in approved
    decisions = pd.read_csv("decisions.csv")
    assert decisions.loc[decisions["prediction"] == "bad", "reason 1"].notna().all()
    assert names["advice"]["black_box_agrees"].tolist() == [True] * 3
    assert "against the true targets" in checked
    assert sorted(path.name for path in Path("month").iterdir()) == ["changes.csv", "check.html"]
