"""The largest tables that evoxai takes."""

MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_CLASSES = 100
MAX_CATEGORIES = 1_000


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table past the limits."""
    if n_rows > MAX_ROWS:
        raise ValueError(f"The table has more than {MAX_ROWS:,} rows, the limit. Use a sample.")
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. Select some first."
        )
