"""A plot that is drawn to a file, without pyplot's global state."""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

_WIDEST_IN_A_COLUMN = 6  # inches
_SETTINGS: dict[Any, str] = {
    "svg.fonttype": "none",  # Letters are left to the browser, which has fonts for every script.
    "svg.hashsalt": "evoxai",
}
# Without the date and the program's version, equal plots make equal files.
_NO_METADATA = {"svg": {"Date": None, "Creator": None}, "png": {"Software": None}}


class Margins(NamedTuple):
    """The space around a plot's axes, in inches."""

    left: float
    bottom: float
    right: float
    top: float


class Picture(NamedTuple):
    """A caption, a plot that needs only its ``ax``, and its size in inches.

    Given ``margins``, it is drawn in half the time.
    """

    caption: str
    plot: Callable[..., object]
    size: tuple[float, float] = (4.6, 3.0)
    margins: Margins | None = None

    @property
    def is_wide(self) -> bool:
        """Whether it needs the whole width of a page."""
        width, _ = self.size
        return width >= _WIDEST_IN_A_COLUMN

    def render(self, file_format: str) -> bytes:
        """Draw the plot as ``svg`` or ``png``."""
        figure = self._figure()
        self.plot(ax=figure.add_subplot())
        with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(), io.BytesIO() as file:
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(file, format=file_format, dpi=110, metadata=_NO_METADATA[file_format])
            return file.getvalue()

    def _figure(self) -> Figure:
        if self.margins is None:
            return Figure(self.size, layout="constrained")
        width, height = self.size
        figure = Figure(self.size)
        figure.subplots_adjust(
            left=self.margins.left / width,
            bottom=self.margins.bottom / height,
            right=1 - self.margins.right / width,
            top=1 - self.margins.top / height,
        )
        return figure
