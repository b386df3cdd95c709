"""How long the command takes from a cold start. Run it on an idle machine."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import load, show, timed

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        cache, rows = Path(folder, "cache"), []
        load("breast_cancer")[0].to_csv(Path(folder, "rows.csv"), index=False)
        for title, arguments, cache_name in [
            ("first explain, compiling", "explain breast_cancer --out first", "fit"),
            ("second explain", "explain breast_cancer --out second", "fit"),
            ("first explain --method mdt, compiling", "explain breast_cancer --method mdt", "fit"),
            ("--help", "--help", "unused"),
            ("predict", "predict first/model.json rows.csv", "unused"),
        ]:
            command = [sys.executable, "-m", "evoxai", *arguments.split()]
            environment = os.environ | {"NUMBA_CACHE_DIR": str(cache / cache_name)}
            _, seconds = timed(
                subprocess.run,
                command,
                cwd=folder,
                env=environment,
                capture_output=True,
                check=True,
            )
            rows.append([title, seconds])
        show("Cold starts", pd.DataFrame(rows, columns=["command", "seconds"]), 2)
        print(
            "Kernels compiled by --help and predict:", len(list((cache / "unused").rglob("*.nbi")))
        )
