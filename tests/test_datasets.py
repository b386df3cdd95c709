import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from evoxai import datasets

KNOWLEDGE = b"STG,PEG,UNS\n0,0.1,very_low\n0.1,0.1,Very Low\n0.5,0.9,High\n"
KNOWLEDGE += b"0.2,0.3,Low\n0.4,0.5,Middle\n" * 200
CUT_SHORT = KNOWLEDGE[: KNOWLEDGE.rindex(b"0.4")]


@pytest.fixture
def uci(monkeypatch):
    """A stand-in for the UCI repository; yields the pages that it serves."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(datasets, "_UCI_URL", f"http://127.0.0.1:{server.server_port}/{{}}")
        yield pages
        server.shutdown()


def test_all_ten_load_with_readable_classes(shared_data):
    loaded = {name: datasets.load(name) for name in datasets.names()}
    assert len(loaded) == 10
    assert loaded["heart"].y.value_counts().to_dict() == {"no disease": 150, "disease": 120}
    assert loaded["breast_cancer"].y.value_counts().to_dict() == {"benign": 357, "malignant": 212}
    assert loaded["glass"].X.shape == (214, 9)


def test_a_download_is_tidied_and_happens_once(uci):
    uci["/257"] = KNOWLEDGE
    assert datasets.load("user_knowledge").y[:3].tolist() == ["very low", "very low", "high"]
    uci.clear()
    assert len(datasets.load("user_knowledge").X) == 403


@pytest.mark.parametrize(
    "pages",
    [
        {},
        {"/257": b"<html>Down for maintenance</html>"},
        {"/257": CUT_SHORT},
        {"/257": KNOWLEDGE[:-3]},
        {"/257": KNOWLEDGE.replace(b"High", b"Low")},
    ],
)
def test_a_failed_download_says_what_to_do_and_is_not_cached(uci, pages):
    uci.update(pages)
    with pytest.raises(OSError, match=r"Could not download.*EVOXAI_DATA"):
        datasets.load("user_knowledge")
    uci["/257"] = KNOWLEDGE
    assert len(datasets.load("user_knowledge").X) == 403


def test_a_cached_copy_that_is_cut_short_is_downloaded_again(uci, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "user_knowledge.csv").write_bytes(CUT_SHORT)
    uci["/257"] = KNOWLEDGE
    assert len(datasets.load("user_knowledge").X) == 403


@pytest.mark.parametrize(
    "name", ["transfusion", "banknote", "user_knowledge", "glass", "heart", "heart_failure"]
)
def test_the_published_files_pass_the_check(name, uci, shared_data, monkeypatch):
    monkeypatch.delenv("EVOXAI_DATA")
    content = (shared_data / f"{name}.csv").read_bytes()
    uci[f"/{datasets._SOURCES[name].download.uci_id}"] = content
    assert len(datasets.load(name).y) == len(content.splitlines()) - 1


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="banknote"):
        datasets.load("titanic")
