"""Programs that some tests run, and that pip does not install."""

import os
import shutil

import pytest


def missing(reason):
    """Skip the test. `.ci/run` installs everything, so there it fails instead."""
    if os.environ.get("EVOXAI_REQUIRE_PROGRAMS"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def find_program(name, *other_folders):
    """Return the path of a program that is on PATH or in one of the folders."""
    folders = os.pathsep.join([*os.get_exec_path(), *map(str, other_folders)])
    return shutil.which(name, path=folders) or missing(f"needs {name}, which is not installed")
