"""The two ways to search: with gradient steps, and as published."""

from dataclasses import dataclass

from evoxai.network._training import WeightSettings


@dataclass(frozen=True)
class SearchSettings:
    """The budgets of both searches, and how a network is judged."""

    is_published: bool
    population_size: int
    generations: int
    patience: int | None  # generations without a gain, after which the search ends
    weights: WeightSettings
    final_effort: int  # a finalist's generations, as a multiple of those that a tree gets
    decays: tuple[float, ...]  # prices of squared weights to choose from, the usual one first
    max_splits: int  # of a small table into training and held-out rows
    held_out_part: float  # of a network's loss; the rest is its training objective
    # Held-out rows judge class scores at the best of these gains. Else a network that is merely
    # surer of the same answers would win, at the cost of many weights.
    gains: tuple[float, ...]


METHODS = {
    # Gradient steps do most of the training, so the GA is small. They fit the training rows
    # closely, so the held-out rows count most, and they need finer weights than 10 bits give.
    "gradient": SearchSettings(
        is_published=False,
        population_size=20,
        generations=16,
        patience=4,
        weights=WeightSettings(population_size=4, generations=6, n_gradients=20, n_bits=16),
        final_effort=3,
        decays=(0.5, 2.0, 8.0),
        max_splits=3,
        held_out_part=0.8,
        gains=(0.7, 1.0, 1.4, 2.0),
    ),
    # The paper gives no budgets. A GA alone overfits little, so here every row counts alike.
    "published": SearchSettings(
        is_published=True,
        population_size=24,
        generations=16,
        patience=None,
        weights=WeightSettings(population_size=40, generations=250, n_gradients=0, n_bits=10),
        final_effort=10,
        decays=(0.08,),
        max_splits=1,
        held_out_part=0.3,
        gains=(1.0,),
    ),
}
