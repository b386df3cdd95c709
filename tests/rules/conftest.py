from contextlib import ExitStack
from functools import cache

import pytest
from databases import Database, connect


@pytest.fixture(scope="session")
def open_database():
    """Return a function that gives any of ``DATABASES``, and starts each only once."""
    with ExitStack() as started:

        @cache
        def open_once(name):
            engine = name.split()[0]
            cursor = started.enter_context(connect(engine)).cursor()
            return Database(engine, engine if name == engine else None, cursor)

        yield open_once
