"""A threshold for each kind of text, since humans of some kinds score far higher than the mix."""

import numpy as np
import pyarrow.compute as pc

from corpus.columns import among
from corpus.eval.joining import Scored
from corpus.eval.predictions import KIND
from corpus.eval.thresholds.buckets import Aim, Humans, thresholds_of
from corpus.eval.thresholds.policy import Bucket, KindOfText
from corpus.statistics import humans_needed


def kind_thresholds(humans: Scored, buckets: list[Bucket], aim: Aim) -> list[KindOfText]:
    """Each kind's thresholds, from the humans that the detector itself puts in it. None without kinds."""
    if KIND not in humans.predictions.column_names:
        return []
    kinds = []
    for name in sorted(pc.unique(humans.predictions[KIND]).drop_null().to_pylist()):
        members = humans.only(among(humans.predictions[KIND], [name]))
        pool = Humans(members.rows, aim.seed)
        for languages in dict.fromkeys(bucket.languages for bucket in buckets):
            chosen = pool.sample(languages).chosen
            if len(chosen):
                kinds.append(
                    KindOfText(
                        name=name,
                        languages=languages,
                        guaranteed=len(chosen) >= humans_needed(aim.fpr, aim.delta),
                        **thresholds_of(members, np.asarray(chosen), aim),
                    )
                )
    return kinds
