"""The trade-off between a network's size and its loss."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import pandas as pd

from evoxai._core.markup import html_table
from evoxai._core.records import Record, finite, require, typed
from evoxai._core.settings import check_count
from evoxai._core.trade_off import TradeOff
from evoxai._tables import Schema
from evoxai.network._network import Network


class Design(NamedTuple):
    """A network, the tree that describes it, and its estimated loss on new rows."""

    network: Network
    tree: str
    loss: float


@dataclass(frozen=True, eq=False, repr=False)
class NetworkFront:
    """The best networks found at several sizes: a sequence of :class:`Network`, smallest first.

    Each has a lower loss than the one before. The loss is the cross-entropy or, for a number, the
    logarithm of the typical miss as a share of the target's spread. It is estimated from the rows
    that the search trained on and those that it held out, and so is optimistic. With ``scoring``
    it is minus the score on the held-out rows.
    """

    designs: tuple[Design, ...]

    def __len__(self) -> int:
        return len(self.designs)

    def __iter__(self) -> Iterator[Network]:
        return (design.network for design in self.designs)

    def __getitem__(self, position: int) -> Network:
        return self.designs[position].network

    def to_frame(self) -> pd.DataFrame:
        """Return ``n_weights``, ``n_hidden``, ``loss`` and ``tree`` for each network."""
        rows = []
        for network, tree, loss in self.designs:
            rows.append((network.n_weights, network.n_hidden, loss, tree))
        return pd.DataFrame(rows, columns=["n_weights", "n_hidden", "loss", "tree"])

    def trade_off(self) -> TradeOff:
        """Return what ``plot_front`` draws."""
        frame = self.to_frame()
        axes = {"weights": frame["n_weights"], "estimated loss": frame["loss"]}
        return TradeOff(axes, size_attribute="n_weights", is_log=True)

    def select(self, *, n_weights: int) -> Network:
        """Choose a network.

        Parameters
        ----------
        n_weights : int
            Take the one of least loss with at most this many weights.

        Returns
        -------
        Network

        Raises
        ------
        ValueError
            If none is so small.
        """
        return self.design_within(n_weights).network

    def design_within(self, n_weights: int) -> Design:
        """Return the design of least loss with at most so many weights."""
        check_count("n_weights", n_weights)
        fitting = [design for design in self.designs if design.network.n_weights <= n_weights]
        if not fitting:
            raise ValueError(f"No network has at most {n_weights} weights. The front is:\n{self!r}")
        return fitting[-1]

    def to_record(self) -> Record:
        """Return the stored form."""
        members = []
        for network, tree, loss in self.designs:
            members.append({"network": network.to_record(), "tree": tree, "loss": loss})
        return {"members": members}

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        designs = []
        for member in record["members"]:
            network = Network.from_record(member["network"], schema)
            designs.append(Design(network, typed(member["tree"], str), finite(member["loss"])))
        require(designs, "a front is empty")
        return cls(tuple(designs))

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False)

    def _repr_html_(self) -> str:
        return html_table(self.to_frame(), max_rows=None)
