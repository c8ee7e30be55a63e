from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """With a baseline, the goal (`at_most` or `at_least`) is about the ratio to it."""

    what: str
    value: float
    unit: str
    baseline: float | None = None
    against: str = "plain ccxt"
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self):
        text, judged, unit = (
            f"{self.what:<52}{_short(self.value):>8} {self.unit:<5}",
            self.value,
            "",
        )
        if self.baseline is not None:
            judged, unit = self.value / self.baseline, "x"
            text += f" {judged:.2f}x {self.against} ({_short(self.baseline)})"
        if self.at_most is not None:
            text += f"  goal <= {self.at_most:g}{unit}: {_verdict(judged <= self.at_most)}"
        if self.at_least is not None:
            text += f"  goal >= {self.at_least:g}{unit}: {_verdict(judged >= self.at_least)}"
        return text.rstrip()


def _short(number):
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _verdict(met):
    return "met" if met else "MISSED"


def percentile(values, percent):
    ordered = sorted(values)
    return ordered[min(len(ordered) * percent // 100, len(ordered) - 1)]
