"""Running a script in a page, in headless Chromium."""

import json
import os
import subprocess

import bs4
from programs import find_program

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def run_in_page(page, script, argument, folder):
    """Open the page from a file; call a JavaScript function there; return its result."""
    literal = json.dumps(argument).replace("<", r"\u003c")
    ending = f"""<script type="module">
        try {{ document.body.dataset.result = JSON.stringify(({script})({literal})); }}
        catch (error) {{ document.body.dataset.error = error.stack; }}
        </script>"""
    path = folder / "page.html"
    path.write_text(page + ending, encoding="utf-8")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root.
    command = [find_program("chromium"), *FLAGS, *["--no-sandbox"] * is_root]
    command += [f"--user-data-dir={folder / 'profile'}", "--dump-dom", path.as_uri()]
    output = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
    body = bs4.BeautifulSoup(output.decode(), "html.parser").body
    assert body.get("data-error") is None
    return json.loads(body["data-result"])
