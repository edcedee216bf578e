"""matplotlib figures that need no pyplot, no display and no global setting."""

import io
import warnings
from typing import Any

from dextro.errors import require

require("matplotlib", "plot")
from matplotlib.backends.backend_agg import FigureCanvasAgg  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from matplotlib.transforms import Bbox  # noqa: E402

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#8a8f98"
_OFFSETS = (
    (4, 3, "left", "bottom"),
    (-4, 3, "right", "bottom"),
    (4, -3, "left", "top"),
    (-4, -3, "right", "top"),
)


class Plot(Figure):
    """A Figure that shows itself in Jupyter."""

    def png(self, dpi: int = 150) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(buffer, format="png", dpi=dpi)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png(100)


def panels(
    count: int, width: float, height: float, across: int = 3, **sharing: Any
) -> tuple[Plot, list[Any]]:
    across = min(across, count)
    down = -(-count // across)
    figure = Plot(figsize=(width * across, height * down), layout="constrained")
    FigureCanvasAgg(figure)
    grid = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[:count]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid[:count]


def label_points(
    axes: Any, points: Any, names: list[str], styles: list[dict[str, Any]], drop: bool
) -> None:
    """Put each name on a free side of its point, earliest first. With `drop`, skip the crowded."""
    axes.figure.draw_without_rendering()
    renderer, frame = axes.figure.canvas.get_renderer(), axes.get_window_extent()
    taken: list[Bbox] = []
    for point, name, style in zip(points, names, styles, strict=True):
        # parse_math=False keeps a word with dollar signs from being read as a formula.
        text = axes.annotate(
            name, point, (0, 0), textcoords="offset points", parse_math=False, **style
        )
        text.set_in_layout(False)
        for x, y, across, down in _OFFSETS:
            text.set(position=(x, y), ha=across, va=down)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")
                box = text.get_window_extent(renderer)
            if not box.count_overlaps(taken) and frame.x0 <= box.x0 and box.x1 <= frame.x1:
                taken.append(box)
                break
        else:
            if drop:
                text.remove()
