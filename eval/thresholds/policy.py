"""A policy: thresholds bound to one model, and the one rule that turns a score into a decision."""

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
from corpus.json_records import Record, read_record, write_record

#: A decision's code is its place here.
DECISIONS: Final = ("unflagged", "inconclusive", "flagged", "unsupported")
UNFLAGGED, INCONCLUSIVE, FLAGGED, UNSUPPORTED = range(4)
POLICY_FILE: Final = "policy.json"
Method = Literal["guaranteed", "global", "temperature"]


class Bucket(Record):
    """Texts in these languages, with `min_words` or more English-equivalent words and under `max_words`."""

    languages: tuple[str, ...]
    min_words: int = 0
    max_words: int | None = None
    humans: int
    #: The length of its longest human, where that is known.
    longest: int | None = None
    rank: int | None = None
    threshold: float
    inconclusive_threshold: float

    @property
    def name(self) -> str:
        return f"{' + '.join(self.languages)}, {length_name(self.min_words, self.max_words)}"


@dataclass(frozen=True)
class Verdict:
    decision: str
    score: float
    language: str
    words: int
    bucket: Bucket | None
    #: What the decision may be taken to mean. Show it with the decision.
    scope: str


class Policy(Record):
    format_version: int = 1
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
    #: For each language with no threshold, how many more independent humans it needs.
    unsupported: dict[str, int] = {}  # noqa: RUF012 (pydantic copies defaults)
    #: Calibration humans that the detector could not score.
    invalid: int = 0
    temperature: float | None = None

    @property
    def scope(self) -> str:
        if self.method != "guaranteed":
            return f'The "{self.method}" method is a baseline: it guarantees no false-positive rate.'
        return (
            f"The guarantee (at most {self.fpr * 100:g}% false positives, with {(1 - self.delta) * 100:g}% "
            "confidence) holds per cluster and per bucket, for text like the calibration mix. "
            "One source or author can fare worse."
        )

    def check(self, model_hash: str | None, text_rules: str | None = None) -> None:
        """Refuse scores from another model or other text rules. What is None is unknown, and passes."""
        if model_hash and self.model_hash and model_hash != self.model_hash:
            raise InputError(
                f"The policy is for model {self.model_hash}, but the scores are from model {model_hash}. "
                "Run `corpus calibrate` on this model's predictions."
            )
        for rules, holder in (
            (text_rules, "the scores were made under"),
            (thai.TEXT_RULES, "this version has"),
        ):
            if rules and rules != self.text_rules:
                raise InputError(
                    f"The policy is for text rules {self.text_rules}, but {holder} text rules {rules}. "
                    "Score and calibrate with one version of provenance-corpus."
                )

    def locate(self, languages: Any, words: ArrayLike) -> Integers:
        """The place in `buckets` of each text's bucket, or -1."""
        languages = pa.chunked_array([languages], pa.string()) if isinstance(languages, list) else languages
        lengths = equivalent_lengths(languages, words)
        places = np.full(len(lengths), -1)
        for place, bucket in enumerate(self.buckets):
            within = (lengths >= bucket.min_words) & (lengths < (bucket.max_words or np.inf))
            places[within & among(languages, bucket.languages)] = place
        return places

    def decide(self, scores: ArrayLike, languages: Any, words: ArrayLike) -> Integers:
        """Each text's decision, as a place in DECISIONS. `languages` is a list or an Arrow array.

        A score must be strictly above a threshold to pass it. A NaN score is `unsupported`.
        """
        limits = [(bucket.inconclusive_threshold, bucket.threshold) for bucket in self.buckets]
        lower, upper = np.array([*limits, (np.nan, np.nan)])[self.locate(languages, words)].T
        values: Floats = np.asarray(scores, float)
        cases = [np.isnan(values + upper), values > upper, values > lower]
        return np.select(cases, [UNSUPPORTED, FLAGGED, INCONCLUSIVE], UNFLAGGED)

    def decide_text(self, text: str, score: float, model_hash: str, text_rules: str | None = None) -> Verdict:
        """The verdict on one text in canonical form, which the model with this hash gave `score`."""
        self.check(model_hash, text_rules)
        language = thai.language(text)
        words = thai.count_words(text)
        decision = DECISIONS[self.decide([score], [language], [words])[0]]
        place = self.locate([language], [words])[0]
        if place >= 0:
            bucket = self.buckets[place]
            scope = self.scope
            if bucket.longest and thai.equivalent_words(words, language) > 1.25 * bucket.longest:
                scope = (
                    f"No guarantee covers this text: no calibration human had over {bucket.longest:,} words."
                )
            return Verdict(decision, score, language, words, bucket, scope)
        if any(language in bucket.languages for bucket in self.buckets):
            reason = "The text is too short for a threshold: the calibration humans were all longer."
        else:
            reason = f'No threshold covers language "{language}".'
        return Verdict(decision, score, language, words, None, reason)

    def save(self, path: str | Path) -> None:
        write_record(Path(path), self)


def load_policy(path: str | Path) -> Policy:
    """The policy in a file, or the one attached to an artifact's folder."""
    path = Path(path)
    if path.is_dir():
        mend = f"Run `corpus calibrate RELEASE PREDICTIONS --attach {path}`."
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
