"""An axis: where a value falls on it, and which values it names."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    label: str
    low: float = 0.0
    high: float = 1.0
    log: bool = False
    percent: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1. Values outside it rest on its ends."""
        value = min(max(value, self.low), self.high)
        if self.high == self.low:
            return 0.0
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        if self.high == self.low:
            return [self.low]
        if self.log:
            return [10.0**power for power in _whole_numbers(math.log10(self.low), math.log10(self.high))]
        rough = (self.high - self.low) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        return [step * index for index in _whole_numbers(self.low / step, self.high / step)]

    def name(self, value: float) -> str:
        if self.percent:
            return f"{value * 100:.3g}%"
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def _whole_numbers(low: float, high: float) -> range:
    return range(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1)
