import os
import signal
from contextlib import ExitStack
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")

SHARED = Path(os.environ.get("EVOXAI_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(autouse=True)
def no_outside_data(monkeypatch, tmp_path):
    """Keep every test away from the user's cache and from the real download address."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr("evoxai.datasets._UCI_URL", (tmp_path / "absent").as_uri() + "/{}")
    monkeypatch.delenv("EVOXAI_DATA", raising=False)


@pytest.fixture
def ctrl_c():
    """Let Ctrl-C through, which a shell turns off for a job in the background."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def shared_data(monkeypatch):
    if not (SHARED / "transfusion.csv").exists():
        pytest.skip("needs the papers' datasets in ../shared/data or in EVOXAI_DATA")
    monkeypatch.setenv("EVOXAI_DATA", str(SHARED))
    return SHARED


@pytest.fixture
def evoxai(capsys):
    """Run the command; return its status, output and errors."""
    from evoxai.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def chromium():
    from browser import launch

    with launch() as browser:
        yield browser


@pytest.fixture
def visit(chromium, tmp_path):
    """Open HTML in the browser, perhaps as another device; return Playwright's page."""
    from browser import open_page

    with ExitStack() as pages:
        yield lambda html, **device: pages.enter_context(
            open_page(chromium, html, tmp_path, **device)
        )
