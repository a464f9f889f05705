"""Plots as inline SVG, and their axes. Colours come from the page, so they follow light and dark."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import regex
from markupsafe import Markup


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


_WIDTH = 540
_HEIGHT = 300
_RIGHT = 22
_TOP = 14
_BOTTOM = 44
_ROW = 21
_LABEL_GRAPHEMES = 27
_COLOURS = 6


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    #: A (low, high) for each point. Such points are drawn as dots with whiskers.
    intervals: Sequence[tuple[float, float]] = ()
    #: Its place in the palette; by default, its place in the plot.
    colour: int | None = None


@dataclass(frozen=True)
class Interval:
    label: str
    value: float
    low: float
    high: float
    heading: str = ""


@dataclass(frozen=True)
class _Frame:
    x: Axis
    left: int = 58
    height: int = _HEIGHT

    @property
    def floor(self) -> int:
        return self.height - _BOTTOM

    def across(self, value: float) -> float:
        return self.left + self.x.share(value) * (_WIDTH - _RIGHT - self.left)

    def up(self, axis: Axis, value: float) -> float:
        return self.floor - axis.share(value) * (self.floor - _TOP)

    def draw(self, parts: Iterable[Markup], marks: Iterable[float] = ()) -> Markup:
        back = [_text(self.x.label, (self.left + _WIDTH - _RIGHT) / 2, self.height - 6, "middle", "label")]
        for tick in self.x.ticks():
            at = self.across(tick)
            back += [_line(at, _TOP, at, self.floor, "grid"), _text(self.x.name(tick), at, self.floor + 17)]
        front = [_line(at, _TOP, at, self.floor, "mark") for at in map(self.across, marks)]
        box = f"0 0 {_WIDTH} {self.height}"
        return _tag("svg", *back, *parts, *front, viewBox=box, role="img", aria_label=self.x.label)


def line_plot(
    series: Sequence[Series], x: Axis, y: Axis, marks: Iterable[float] = (), filled: bool = False
) -> Markup:
    """Lines, with a legend. `marks` are values of x at which a dashed line stands."""
    frame = _Frame(x)
    label = _text(y.label, -(_TOP + frame.floor) / 2, 12, "middle", "label")
    parts = [_tag("g", label, transform="rotate(-90)")]
    for tick in y.ticks():
        at = frame.up(y, tick)
        parts.append(_line(frame.left, at, _WIDTH - _RIGHT, at, "grid"))
        parts.append(_text(y.name(tick), frame.left - 6, at + 4, "end"))
    legend = []
    for index, one in enumerate(series):
        colour = f"c{(index if one.colour is None else one.colour) % _COLOURS}"
        parts.append(_tag("g", *_curve(one, frame, y, filled), class_=colour))
        legend.append(_tag("span", _tag("i", class_=colour), one.name))
    return _tag("div", *legend, class_="legend") + frame.draw(parts, marks)


def histogram(
    edges: Sequence[float], counts: Mapping[str, Sequence[int]], label: str, marks: Iterable[float] = ()
) -> Markup:
    """Overlaid distributions, each as shares of its own total. One with no rows keeps its colour unused."""
    steps = [edge for pair in pairwise(edges) for edge in pair]
    series = [
        Series(f"{name} ({total:,})", steps, [count / total for count in bins for _ in "lr"], colour=index)
        for index, (name, bins) in enumerate(counts.items())
        if (total := sum(bins))
    ]
    top = max((max(one.y) for one in series), default=1.0)
    share = Axis("share of its rows", 0, min(top * 1.05, 1), percent=True)
    return line_plot(series, Axis(label, edges[0], edges[-1]), share, marks, filled=True)


def interval_plot(rows: Sequence[Interval], x: Axis, marks: Iterable[float] = ()) -> Markup:
    """A dot with whiskers for each row. Consecutive rows with one heading stand under it."""
    groups = [(heading, list(members)) for heading, members in groupby(rows, lambda row: row.heading)]
    lines = len(rows) + sum(bool(heading) for heading, _ in groups)
    frame = _Frame(x, left=190, height=_TOP + _BOTTOM + _ROW * lines)
    parts = []
    y = _TOP - _ROW / 2
    for index, (heading, members) in enumerate(groups):
        if heading:
            y += _ROW
            parts.append(_text(heading, 0, y + 4, "start", "heading"))
        for row in members:
            y += _ROW
            hint = _tag(
                "title", f"{row.label}: {x.name(row.value)} ({x.name(row.low)} to {x.name(row.high)})"
            )
            whisker = _line(frame.across(row.low), y, frame.across(row.high), y, "line")
            shapes = (_row_label(row.label, y), whisker, _dot(frame.across(row.value), y))
            parts.append(_tag("g", hint, *shapes, class_=f"c{index % _COLOURS}"))
    return frame.draw(parts, marks)


def bar_plot(values: Mapping[str, float], label: str) -> Markup:
    """A horizontal bar for each name."""
    axis = Axis(label, 0, max(values.values(), default=1))
    frame = _Frame(axis, left=190, height=_TOP + _BOTTOM + _ROW * len(values))
    parts = []
    for index, (name, value) in enumerate(values.items()):
        y = _TOP + _ROW * (index + 0.5)
        width = frame.across(value) - frame.left
        bar = _tag("rect", x=frame.left, y=y - 7, width=width, height=14, class_="dot")
        parts.append(
            _tag("g", _tag("title", f"{name}: {axis.name(value)}"), _row_label(name, y), bar, class_="c0")
        )
    return frame.draw(parts)


def _curve(series: Series, frame: _Frame, y: Axis, filled: bool) -> list[Markup]:
    points = [(frame.across(a), frame.up(y, b)) for a, b in zip(series.x, series.y, strict=True)]
    path = " ".join(f"{a:.1f},{b:.1f}" for a, b in points)
    parts = [_tag("polyline", points=path, class_="line")]
    if filled:
        base = f"{points[-1][0]:.1f},{frame.floor} {points[0][0]:.1f},{frame.floor}"
        parts.append(_tag("polygon", points=f"{path} {base}", class_="area"))
    for (a, b), (low, high) in zip(points, series.intervals, strict=False):
        parts += [_line(a, frame.up(y, low), a, frame.up(y, high), "line"), _dot(a, b)]
    return parts


def _row_label(label: str, y: float) -> Markup:
    graphemes = regex.findall(r"\X", label)
    if len(graphemes) > _LABEL_GRAPHEMES:
        label = "".join(graphemes[: _LABEL_GRAPHEMES - 1]) + "…"
    return _text(label, 10, y + 4, "start", "label")


def _dot(x: float, y: float) -> Markup:
    return _tag("circle", cx=x, cy=y, r=3.5, class_="dot")


def _line(x1: float, y1: float, x2: float, y2: float, kind: str) -> Markup:
    return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_=kind)


def _text(text: str, x: float, y: float, anchor: str = "middle", kind: str = "tick") -> Markup:
    return _tag("text", text, x=x, y=y, text_anchor=anchor, class_=kind)


def _tag(name: str, *children: str, **attributes: object) -> Markup:
    """An element, with every value and plain child escaped."""
    pairs = Markup().join(
        Markup(' {}="{}"').format(
            key.rstrip("_").replace("_", "-"), round(value, 1) if isinstance(value, float) else value
        )
        for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, pairs, Markup().join(children))
