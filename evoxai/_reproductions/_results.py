"""What the two reproductions share: how they run, and the page that they write."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from evoxai._core.environment import hardware, versions
from evoxai._core.markup import csv_table, markdown_table
from evoxai.experiments import (
    Comparison,
    Execution,
    Plan,
    Stage,
    Task,
    collect,
    flat_table,
    run_folds,
)
from evoxai.report._page import Picture


@dataclass(frozen=True)
class Reproduction:
    """How a reproduction runs. ``quick`` only checks that it works."""

    quick: bool
    seed: int
    execution: Execution

    def run(self, tasks: Mapping[str, Task], stages: Sequence[Stage], n_repeats: int) -> Comparison:
        """Cross-validate the stages."""
        n_splits, n_repeats = (2, 1) if self.quick else (5, n_repeats)
        plans = {
            name: Plan(task, task.split(n_splits, n_repeats, self.seed), stages)
            for name, task in tasks.items()
        }
        return collect(run_folds(plans, self.seed, self.execution))


@dataclass
class Page:
    """A Markdown page with the CSV files and pictures that it cites."""

    title: str
    paper: str
    reproduction: Reproduction
    _started: float = field(default_factory=time.monotonic)
    _parts: list[str] = field(default_factory=list)
    _files: dict[str, str | bytes] = field(default_factory=dict)

    def say(self, *paragraphs: str) -> None:
        """Add paragraphs or headings."""
        self._parts += paragraphs

    def table(self, name: str, frame: pd.DataFrame, digits: int = 1) -> None:
        """Add a table, and keep it as ``name.csv``."""
        self._parts.append(markdown_table(frame, digits).rstrip())
        self._files[f"{name}.csv"] = csv_table(frame.round(6))

    def picture(self, name: str, picture: Picture) -> str:
        """Keep a picture as ``name.png``, and return the Markdown that shows it."""
        self._files[f"{name}.png"] = picture.render("png")
        return f"![{picture.caption}]({name}.png)"

    def finish(self, comparison: Comparison) -> dict[str, str | bytes]:
        """Return the content of every file, by name."""
        reproduction, folds = self.reproduction, comparison.folds
        command = (
            f"evoxai reproduce {self.paper} --seed {reproduction.seed}"
            + " --quick" * reproduction.quick
        )
        facts = [
            f"Command: `{command}`",
            f"Folds per task: {folds['fold'].nunique()}; failed fits: {folds['error'].count()}",
            "Versions: " + ", ".join(f"{name} {number}" for name, number in versions().items()),
            f"Hardware: {hardware()}; {(time.monotonic() - self._started) / 60:.1f} minutes",
            "All measures: [summary.csv](summary.csv); fold by fold: [folds.csv](folds.csv)",
        ]
        warning = [
            "**A quick run: its figures only show that the command works.**"
        ] * reproduction.quick
        head = [f"# {self.title}", *warning, "\n".join(f"- {fact}" for fact in facts)]
        return self._files | {
            "README.md": "\n\n".join([*head, *self._parts]) + "\n",
            "summary.csv": csv_table(flat_table(comparison, per_fold=False).round(4)),
            "folds.csv": csv_table(flat_table(comparison, per_fold=True).round(4)),
        }


def by_task(
    comparison: Comparison, metric: str, pipelines: Mapping[str, str], scale: float = 1
) -> pd.DataFrame:
    """Return means with a row per task and a column per pipeline, renamed as given."""
    means = comparison.folds.groupby(["dataset", "pipeline"])[metric].mean().unstack() * scale
    tasks = comparison.folds["dataset"].unique()
    return (
        means.loc[tasks, list(pipelines)]
        .rename(columns=pipelines)
        .rename_axis(index="task", columns=None)
    )


def with_mean(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the mean over tasks as a last row, and make the task a column."""
    return pd.concat([frame, frame.mean().to_frame("mean").T]).rename_axis("task").reset_index()
