"""What a build did, or in a dry run would do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from corpus.audit.balance import late_humans
from corpus.catalog import counts
from corpus.catalog.writing import Snapshot
from corpus.columns import mask, take
from corpus.long_columns import without_long
from corpus.plan.estimate import by_model
from corpus.recipe import Recipe
from corpus.records import Reply, Request
from corpus.splits.assignment import uneven_strata

Entries = list[dict[str, Any]]


@dataclass(frozen=True)
class Summary:
    dry_run: bool
    #: Model calls made by this run, and their prompt and completion tokens together.
    requests: int
    tokens: int
    #: What those calls cost, or None where no price is known.
    dollars: float | None
    #: The recipe's limit on what the whole project may cost.
    budget: float | None
    #: In a dry run, the estimated work of each generator and rewriter, and the same by model.
    pending: Entries
    models: Entries
    #: The texts that generators and rewriters have made, in this run or before, and those that they have lost.
    written: int
    lost: int
    #: In a dry run, a few of the prompts that would be sent.
    samples: Entries
    texts: Entries
    groups: dict[str, int]
    rejections: Entries
    calibration: Entries
    uneven_strata: Entries
    #: A sentence on the human texts that are dated after the cutoff, if there are any.
    late_humans: str | None


def summarise(
    snapshot: Snapshot,
    recipe: Recipe,
    *,
    dry_run: bool,
    made: Sequence[Reply],
    pending: Entries,
    samples: dict[str, list[Request]],
) -> Summary:
    """`made` holds the replies that this run got."""
    texts = without_long(snapshot.tables["texts"])
    texts = take(texts, np.flatnonzero(mask(texts["kept"]) & ~mask(texts["retired"])))
    bills = [reply.dollars for reply in made if reply.dollars is not None]
    with counts.counting(texts=texts, rejections=snapshot.tables["rejections"]) as count:
        rejections = count("rejections")
        return Summary(
            texts=count("classes"),
            groups=count("groups")[0],
            rejections=rejections,
            calibration=counts.calibration(count),
            uneven_strata=uneven_strata(texts, recipe),
            late_humans=late_humans(texts, recipe.text.human_cutoff),
            dry_run=dry_run,
            requests=len(made),
            tokens=sum(reply.prompt_tokens + reply.completion_tokens for reply in made),
            dollars=sum(bills) if bills else None,
            budget=recipe.budget,
            pending=pending,
            models=by_model(pending),
            written=len(texts) - texts["generated_at"].null_count,
            lost=sum(entry["planned_texts"] for entry in rejections),
            samples=[
                {"step": step, "system": request.system, "prompt": request.prompt}
                for step, requests in samples.items()
                for request in requests
            ],
        )
