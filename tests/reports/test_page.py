import re
from xml.etree import ElementTree

import pytest

from corpus.reports.page import Card, Cards, Figure, Figures, Paragraph, Section, Table, render_page
from corpus.reports.plots import Axis, Interval, Series, bar_plot, histogram, interval_plot, line_plot

HOSTILE = '"><img src=x>{{ 7 * 7 }}'


def test_text_stays_text_in_every_block_and_plot():
    axis = Axis(HOSTILE)
    plots = [
        line_plot([Series(HOSTILE, [0, 1], [0, 1])], axis, axis),
        histogram([0, 1], {HOSTILE: [3]}, HOSTILE),
        interval_plot([Interval(HOSTILE, 0.5, 0, 1, HOSTILE)], axis),
        bar_plot({HOSTILE: 2}, HOSTILE),
    ]
    blocks = [
        Paragraph(HOSTILE),
        Cards([Card(HOSTILE, HOSTILE, HOSTILE)]),
        Table(HOSTILE, [HOSTILE, "n"], [[HOSTILE, f"1 ({HOSTILE})"]], HOSTILE),
        Figures([Figure(HOSTILE, plot, HOSTILE) for plot in plots]),
    ]
    page = render_page(HOSTILE, HOSTILE, [Section(HOSTILE, blocks), Section("Empty", [])])
    assert "<img" not in page and "{{ 7 * 7 }}" in page and "Empty" not in page
    assert len([ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page)]) == 4


@pytest.mark.parametrize(
    ("axis", "names"),
    [
        (Axis("", 0.001, 1, log=True, percent=True), ["0.1%", "1%", "10%", "100%"]),
        (Axis("", -3.2, 4.1), ["-2", "0", "2", "4"]),
        (Axis("", 0, 0), ["0"]),
    ],
)
def test_ticks_are_round_numbers(axis, names):
    assert [axis.name(tick) for tick in axis.ticks()] == names


def test_log_axis_gives_each_power_of_ten_the_same_room():
    axis = Axis("", 0.01, 1, log=True)
    assert [axis.share(value) for value in (0, 0.1, 5)] == pytest.approx([0, 0.5, 1])


def test_long_thai_label_is_cut_between_graphemes():
    label = ElementTree.fromstring(bar_plot({"ที่" * 40: 1}, "rows")).find("g/text").text
    assert label == "ที่" * 26 + "…"
