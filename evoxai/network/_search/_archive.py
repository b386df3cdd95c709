"""The best sparse network of each size that a search has met."""

from bisect import bisect_left, bisect_right

from evoxai.network._search._base import Trained, unbeaten

# About an eighth apart, and the sizes that people ask for.
_ROUND_TENS = (10, 12, 15, 17, 20, 22, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90)
_ROUND_SIZES = (
    *range(1, 10),
    *_ROUND_TENS,
    *(10 * size for size in _ROUND_TENS),
    *(100 * size for size in _ROUND_TENS),
)


class Archive:
    """Keeps what a small population cannot: a network for every size."""

    def __init__(self) -> None:
        self._best: dict[int, Trained] = {}

    def add(self, trained: Trained) -> None:
        """Keep a network if it is the best of its size."""
        best = self._best.get(trained.n_weights)
        if best is None or trained.loss < best.loss:
            self._best[trained.n_weights] = trained

    @property
    def front(self) -> list[Trained]:
        """The networks that beat all smaller ones, smallest first."""
        return unbeaten(self._best.values())

    def round_sizes(self) -> list[int]:
        """Return the round sizes below that of the best network, from the largest down."""
        largest = max((trained.n_weights for trained in self.front), default=0)
        return [size for size in reversed(_ROUND_SIZES) if size < largest]

    def at_least(self, n_weights: int) -> Trained | None:
        """Return the smallest member of the front with at least so many weights."""
        front = self.front
        place = bisect_left(front, n_weights, key=lambda trained: trained.n_weights)
        return next(iter(front[place:]), None)

    def thinned_front(self) -> list[Trained]:
        """Return the best network, and the best within each round size."""
        front = self.front
        places = {len(front) - 1}
        for size in self.round_sizes():
            places.add(bisect_right(front, size, key=lambda trained: trained.n_weights) - 1)
        return [front[place] for place in sorted(places) if place >= 0]
