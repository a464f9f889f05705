"""Sentences on an audit's counts, shared by the commands and the curator's report."""

from collections.abc import Mapping
from typing import Any


def calibration_remark(entry: Mapping[str, Any]) -> str:
    """Whether one language has enough independent humans in `calibration` to set a detector's threshold."""
    clusters = entry["clusters"]
    found = f"Calibration has {clusters:,} independent human texts in {entry['language']}"
    for rate in ("0.1%", "1%"):
        if clusters >= entry[f"needed_for_{rate}"]:
            return f"{found}, enough to guarantee a false-positive rate of {rate}."
    return f"{found}. A guaranteed false-positive rate of 1% needs {entry['needed_for_1%']:,}."


def groups_remark(groups: Mapping[str, int], rejections: list[dict[str, Any]]) -> str:
    """How many groups match a text with one of another class, and how many of those lack a class.

    An import has the classes that it came with, so only the loss of a planned text is called a loss.
    """
    if not groups["matched"]:
        return "No text has a counterpart of another class."
    whole = groups["matched"] - groups["incomplete"]
    lost = lost_texts(rejections)
    if groups["incomplete"] and not lost:
        return (
            f"{whole:,} of {groups['matched']:,} groups have every class that their source has. "
            "The others came with fewer, which is normal for imported data."
        )
    remark = f"{whole:,} of {groups['matched']:,} matched groups have every class that their source has."
    if lost:
        remark += f" Planned texts that were not accepted: {lost:,}."
    return remark


def lost_texts(rejections: list[dict[str, Any]]) -> int:
    """The number of drafts and rewrites that were planned and never accepted."""
    return sum(entry["planned_texts"] for entry in rejections)
