"""A policy: thresholds bound to one model, and the one rule that turns its outputs into a decision."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from corpus import thai
from corpus.columns import Floats, Integers, among
from corpus.errors import InputError
from corpus.eval.predictions import ASSISTANCE, KIND
from corpus.json_records import Record, read_record, write_record

#: A decision's code is its place here.
DECISIONS: Final = ("unflagged", "inconclusive", "flagged", "unsupported", "assisted")
UNFLAGGED, INCONCLUSIVE, FLAGGED, UNSUPPORTED, ASSISTED = range(5)
POLICY_FILE: Final = "policy.json"
Method = Literal["guaranteed", "expected", "global", "temperature"]
#: How many times longer, or shorter, than every calibration human a text may be before the claim no longer covers it.
LENGTH_MARGIN: Final = 1.25


class Thresholds(Record):
    """What the scores of some calibration humans gave."""

    languages: tuple[str, ...]
    humans: int
    rank: int | None = None
    threshold: float
    inconclusive_threshold: float
    #: On the score for assistance, where the detector has one.
    assisted_threshold: float | None = None

    @property
    def limits(self) -> tuple[float, float, float]:
        assisted = np.inf if self.assisted_threshold is None else self.assisted_threshold
        return self.threshold, assisted, self.inconclusive_threshold


class Bucket(Thresholds):
    """Texts in these languages, with `min_words` or more English-equivalent words and under `max_words`."""

    min_words: int = 0
    max_words: int | None = None
    #: The lengths of its shortest and longest humans, where they are known.
    shortest: int | None = None
    longest: int | None = None

    @property
    def covered(self) -> tuple[float, float]:
        """The least and the most English-equivalent words of a text that its claim covers."""
        return (self.shortest or 0) / LENGTH_MARGIN, (self.longest or np.inf) * LENGTH_MARGIN

    @property
    def name(self) -> str:
        return f"{' + '.join(self.languages)}, {length_name(self.min_words, self.max_words)}"


class KindOfText(Thresholds):
    """Texts in these languages that the detector takes for one kind. It can only raise a bucket's thresholds."""

    name: str
    #: Whether it has enough humans for a guarantee of its own.
    guaranteed: bool


class LeftOut(Record):
    """A source's calibration humans, judged by the thresholds that the other sources give."""

    source: str
    humans: int
    flagged: int


@dataclass(frozen=True)
class Verdict:
    decision: str
    score: float
    language: str
    words: int
    bucket: Bucket | None
    #: What the decision may be taken to mean. Show it with the decision.
    scope: str
    #: What the score had to pass to be flagged.
    threshold: float | None = None


class Policy(Record):
    format_version: int = 2
    method: Method = "guaranteed"
    fpr: float
    delta: float = 0.05
    inconclusive_fpr: float = 0.05
    seed: int = 0
    model_hash: str | None
    runtime: str | None = None
    text_rules: str
    release: str
    release_sha256: str
    buckets: tuple[Bucket, ...]
    kinds: tuple[KindOfText, ...] = ()
    #: No text is flagged at or below this score, which few of the lightly edited calibration humans pass.
    edited_threshold: float | None = None
    lightly_edited: int = 0
    left_out: tuple[LeftOut, ...] = ()
    #: For each language with no threshold, how many more independent humans it needs.
    unsupported: dict[str, int] = {}  # noqa: RUF012 (pydantic copies defaults)
    #: Calibration humans that the detector could not score, and that it was trained on.
    invalid: int = 0
    seen: int = 0
    temperature: float | None = None

    @property
    def scope(self) -> str:
        """What the thresholds claim, and for whom."""
        return self.outdated or " ".join(filter(None, [self._claim, self._on_new_sources]))

    @property
    def outdated(self) -> str | None:
        """The advice to recalibrate, if the policy is from before today's text rules."""
        if self.text_rules == thai.TEXT_RULES:
            return None
        return (
            f"The thresholds were calibrated under text rules {self.text_rules}, and this version has "
            f"{thai.TEXT_RULES}, so their guarantee may no longer hold. The detector should be recalibrated: "
            "run `corpus score` and `corpus calibrate` again, or `corpus recalibrate`."
        )

    @property
    def bounds_false_positives(self) -> bool:
        """Whether `fpr` is a claim about the thresholds. A baseline method makes none."""
        return self.method in ("guaranteed", "expected")

    @property
    def worst_source_rate(self) -> float:
        """The largest share of a source's humans that were flagged when it was left out of calibration."""
        return max((source.flagged / source.humans for source in self.left_out), default=0)

    @property
    def _promise(self) -> str:
        return f"at most {self.fpr * 100:g}% false positives, with {(1 - self.delta) * 100:g}% confidence"

    @property
    def _claim(self) -> str:
        if self.method == "guaranteed":
            return (
                f"The guarantee ({self._promise}) holds per cluster and per bucket, for text like the "
                "calibration mix. One source or author can fare worse."
            )
        if self.method == "expected":
            return (
                f"About {self.fpr * 100:g}% of texts like the calibration humans are flagged, on average. "
                "There were too few of them for a guarantee."
            )
        return f'The "{self.method}" method is a baseline: it guarantees no false-positive rate.'

    @property
    def _on_new_sources(self) -> str | None:
        if not self.left_out:
            return None
        flagged = sum(source.flagged for source in self.left_out)
        humans = sum(source.humans for source in self.left_out)
        return (
            f"With each of {len(self.left_out)} sources left out of calibration in turn, {flagged / humans:.1%} "
            f"of its humans were flagged, and {self.worst_source_rate:.1%} of the worst source's."
        )

    def check(self, model_hash: str | None, text_rules: str | None = None) -> None:
        """Refuse scores from another model, and text rules later than this version's. None passes."""
        if model_hash and self.model_hash and model_hash != self.model_hash:
            raise InputError(
                f"The policy is for model {self.model_hash}, but the scores are from model {model_hash}. "
                "Run `corpus calibrate` on this model's predictions."
            )
        for rules in filter(None, (text_rules, self.text_rules)):
            if not rules.isdecimal() or int(rules) > int(thai.TEXT_RULES):
                raise InputError(
                    f"The policy or the scores were made under text rules {rules}, and this version has "
                    f"{thai.TEXT_RULES}. Upgrade provenance-corpus."
                )

    def locate(self, languages: Any, words: ArrayLike) -> Integers:
        """The place in `buckets` of each text's bucket, or -1."""
        languages = _column(languages)
        lengths = equivalent_lengths(languages, words)
        places = np.full(len(lengths), -1)
        for place, bucket in enumerate(self.buckets):
            within = (lengths >= bucket.min_words) & (lengths < (bucket.max_words or np.inf))
            places[within & among(languages, bucket.languages)] = place
        return places

    def floors(self, languages: Any, kinds: Any) -> Floats:
        """For each text, the least that its three limits may be: its kind's, and `edited_threshold`."""
        if self.kinds and kinds is None:
            raise InputError(
                "The policy has a threshold for each kind of text, but the predictions have no column "
                '"kind". Give the kind that the detector outputs, as `corpus score` does.'
            )
        limits = np.full((len(languages), 3), -np.inf)
        for kind in self.kinds:
            limits[among(_column(kinds), [kind.name]) & among(_column(languages), kind.languages)] = (
                kind.limits
            )
        if self.edited_threshold is not None:
            limits[:, 0] = np.maximum(limits[:, 0], self.edited_threshold)
        return limits

    def limits(self, languages: Any, words: ArrayLike, kinds: Any = None) -> Floats:
        """For each text, the higher of its bucket's `limits` and its `floors`; NaN with no bucket."""
        table = np.array([*(bucket.limits for bucket in self.buckets), (np.nan,) * 3])
        return np.asarray(np.maximum(table[self.locate(languages, words)], self.floors(languages, kinds)))

    def decide(
        self,
        scores: ArrayLike,
        languages: Any,
        words: ArrayLike,
        kinds: Any = None,
        assistance: ArrayLike | None = None,
    ) -> Integers:
        """Each text's decision, as a place in DECISIONS. `languages` and `kinds` are lists or Arrow arrays.

        A score must be strictly above a threshold to pass it. A NaN score is `unsupported`.
        """
        flagged, assisted, inconclusive = self.limits(languages, words, kinds).T
        values: Floats = np.asarray(scores, float)
        helped: Floats = np.asarray(np.nan if assistance is None else assistance, float)
        cases = [np.isnan(values + flagged), values > flagged, helped > assisted, values > inconclusive]
        return np.select(cases, [UNSUPPORTED, FLAGGED, ASSISTED, INCONCLUSIVE], UNFLAGGED)

    def decide_predictions(self, predictions: pa.Table, rows: pa.Table) -> Integers:
        """`decide`, for the columns of a prediction file beside rows with `language` and `words`."""
        optional = dict(zip(predictions.column_names, predictions.columns, strict=True))
        return self.decide(
            predictions["score"],
            rows["language"],
            rows["words"],
            optional.get(KIND),
            optional.get(ASSISTANCE),
        )

    def decide_text(
        self,
        text: str,
        score: float,
        model_hash: str,
        text_rules: str | None = None,
        kind: str | None = None,
        assistance: float = np.nan,
    ) -> Verdict:
        """The verdict on one text in canonical form, which the model with this hash gave these outputs."""
        self.check(model_hash, text_rules)
        language = thai.language(text)
        words = thai.count_words(text)
        place = self.locate([language], [words])[0]
        if place < 0:
            return Verdict(DECISIONS[UNSUPPORTED], score, language, words, None, self._why_not(language))
        bucket = self.buckets[place]
        kinds = [kind] if kind or np.isnan(score) else None
        decision = DECISIONS[self.decide([score], [language], [words], kinds, [assistance])[0]]
        scope = self._scope_of(kind, language)
        length = thai.equivalent_words(words, language)
        least, most = bucket.covered
        if not least <= length <= most:
            limit = f"under {bucket.shortest:,}" if length < least else f"over {bucket.longest:,}"
            beyond = f"No guarantee covers this text: no calibration human had {limit} words."
            scope = " ".join(filter(None, [beyond, self.outdated]))
        threshold = float(self.limits([language], [words], kinds)[0, 0])
        return Verdict(decision, score, language, words, bucket, scope, threshold)

    def _why_not(self, language: str) -> str:
        if any(language in bucket.languages for bucket in self.buckets):
            return "The text is too short for a threshold: the calibration humans were all longer."
        return f'No threshold covers language "{language}".'

    def _scope_of(self, name: str | None, language: str) -> str:
        if self.outdated or not self.kinds:
            return self.scope
        kind = next((one for one in self.kinds if one.name == name and language in one.languages), None)
        if kind and kind.guaranteed:
            claim = (
                f'The text reads as "{name}". The guarantee ({self._promise}) holds for text like the '
                f"{kind.humans:,} calibration humans of that kind. One source or author can fare worse."
            )
        else:
            claim = (
                f'The text reads as "{name}", and {kind.humans if kind else 0:,} calibration humans of that '
                f"kind are too few for a guarantee of its own. {self._claim}"
            )
        return " ".join(filter(None, [claim, self._on_new_sources]))

    def save(self, path: str | Path) -> None:
        write_record(Path(path), self)


def _column(values: Any) -> pa.Array | pa.ChunkedArray:
    return pa.array(values, pa.string()) if isinstance(values, list) else values


def load_policy(path: str | Path) -> Policy:
    """The policy in a file, or the one attached to an artifact's folder."""
    path = Path(path)
    if path.is_dir():
        mend = f"Run `corpus calibrate RELEASE PREDICTIONS --attach {path}`, or `corpus recalibrate`."
        return read_record(path / POLICY_FILE, Policy, "a policy", mend)
    return read_record(path, Policy, "a policy", "`corpus calibrate` writes one.")


def equivalent_lengths(languages: pa.Array | pa.ChunkedArray, words: ArrayLike) -> Floats:
    """Each text's length in English-equivalent words."""
    lengths = np.array(words, float)
    for language in pc.unique(languages).drop_null().to_pylist():
        chosen = among(languages, [language])
        lengths[chosen] = thai.equivalent_words(lengths[chosen], language)
    return lengths


def length_name(low: int, high: int | None) -> str:
    if high is None:
        return f"{low}+ words" if low else "any length"
    return f"{low}-{high - 1} words" if low else f"under {high} words"
