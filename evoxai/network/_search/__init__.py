"""The genetic program that designs a network: with sparse connections, or as published."""

from evoxai.network._search._published import PublishedSearch
from evoxai.network._search._settings import SearchSettings
from evoxai.network._search._sparse import SparseSearch

SEARCHES = {"gradient": SparseSearch, "published": PublishedSearch}

__all__ = ["SEARCHES", "SearchSettings"]
