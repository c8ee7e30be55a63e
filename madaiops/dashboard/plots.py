"""Small plots, as SVG paths in a box of 100 by 100 that the page stretches."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Plot:
    label: str  # Says in words what the plot shows.
    line: str = ""
    area: str = ""


def bars(values: Sequence[float], places: int, label: str) -> Plot:
    """The last value stands at the right edge."""
    top, width = max(values, default=0) or 1, 100 / places
    shapes = [
        f"M{place * width:.2f} 100v-{max(100 * value / top, 2):.1f}h{width * 0.75:.2f}V100z"
        for place, value in enumerate(values, places - len(values))
        if value
    ]
    return Plot(label, area="".join(shapes))


def steps(points: Sequence[tuple[float, float]], top: float, label: str) -> Plot:
    """A running total by time since the start, drawn a little past its last step."""
    end = max(time for time, _ in points) * 1.1 or 1
    moves = (f"H{100 * time / end:.2f}V{100 - 100 * total / top:.1f}" for time, total in points)
    line = f"M0 100{''.join(moves)}H100"
    return Plot(label, line, f"{line}V100z")
