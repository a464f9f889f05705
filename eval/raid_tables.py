"""RAID's results as a table."""

from corpus.eval.raid import DIMENSIONS, RaidResult
from corpus.eval.tables import decimal, percent
from corpus.reports.page import Table


def raid_table(result: RaidResult) -> Table:
    """The slices that fix one dimension, and then the total."""
    rows = []
    for dimension in (*DIMENSIONS, None):
        for one in result.scores:
            if [name for name in DIMENSIONS if one[name] != "all"] == ([dimension] if dimension else []):
                figures = list(one["accuracy"].values())
                name = f"{dimension} {one[dimension]}" if dimension else "all"
                recalls = (percent(figure["accuracy"]) for figure in figures)
                rows.append((name, figures[0]["tp"] + figures[0]["fn"], *recalls, decimal(one["auroc"])))
    remarks = ["Diagnostic: each domain's threshold is tuned on its own test humans."]
    remarks += [
        f"At {percent(float(target))}, RAID's search does not converge in {', '.join(domains)}. The lowest "
        "threshold within the target is used there, and the leaderboard would differ."
        for target, domains in result.unconverged.items()
        if domains
    ]
    if result.invalid:
        remarks.append(
            f"Invalid rows, which count as errors where RAID would drop their slices: {result.invalid:,}."
        )
    columns = ("slice", "AI rows", *(f"recall at {float(target) * 100:g}%" for target in result.fpr), "AUROC")
    return Table(
        "RAID's protocol",
        columns,
        [row for row in rows if not row[0].endswith(" unknown")],
        " ".join(remarks),
    )
