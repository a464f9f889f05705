"""The words and the columns of a corpus, each declared once. Importing this costs nothing."""

from typing import Final, Literal, NamedTuple, get_args

Provenance = Literal["human", "ai_edited_human", "raw_ai", "rewritten_ai"]
PROVENANCES: Final[tuple[str, ...]] = get_args(Provenance)
HUMAN, AI_EDITED_HUMAN, RAW_AI, REWRITTEN_AI = PROVENANCES
AI_ORIGIN: Final = (RAW_AI, REWRITTEN_AI)

Split = Literal["train", "dev", "calibration", "test"]
SPLITS: Final[tuple[str, ...]] = get_args(Split)

#: The languages that models write in and detectors are calibrated for. Any other text is `other`.
Language = Literal["en", "th", "th-en"]
SUPPORTED_LANGUAGES: Final[tuple[str, ...]] = get_args(Language)
THAI_LANGUAGES: Final = SUPPORTED_LANGUAGES[1:]
LANGUAGES: Final = (*SUPPORTED_LANGUAGES, "other")

#: RAID's rule-based attacks. Each has a function of its name in `corpus.rewriters.perturbations`.
PERTURBATIONS: Final = (
    "homoglyph",
    "zero_width_space",
    "alternative_spelling",
    "number",
    "article_deletion",
    "insert_paragraphs",
    "synonym",
    "misspelling",
    "whitespace",
    "upper_lower",
)

#: The family of a model or rewriter that a source does not name.
UNKNOWN: Final = "unknown"

#: Label policies, as the label of each class in the order of PROVENANCES. Higher always means more AI.
LABELS: Final = {
    "origin": (0, 0, 1, 1),
    "any_ai": (0, 1, 1, 1),
    "ternary": (0, 1, 2, 2),
    "raid": (0, 0, 1, 1),
    "mage": (0, 1, 1, 1),
}

#: Above this total edit ratio, a label that asks for a text's origin no longer calls an edited text human.
MAX_HUMAN_EDIT_RATIO: Final = 0.35


class TextColumn(NamedTuple):
    """A column of the catalog's `texts` view, and of a release's files.

    Catalogs and releases from before a column was declared get it when they are opened, as nulls.
    """

    name: str
    #: DuckDB's name for the type. TEXT is a string that may be long.
    type: Literal["VARCHAR", "TEXT", "INTEGER", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP"] = "VARCHAR"
    #: Whether a generated row takes the value of its parent or original, unless its writer sets another.
    inherited: bool = False


#: New columns go at the end, where a catalog adds them.
TEXT_COLUMNS: Final = (
    TextColumn("id"),
    TextColumn("group_id", inherited=True),
    TextColumn("parent_id"),
    TextColumn("cluster_id", inherited=True),
    TextColumn("provenance"),
    TextColumn("text", "TEXT"),
    TextColumn("raw_text", "TEXT"),
    TextColumn("text_sha256"),
    TextColumn("language"),
    TextColumn("chars", "INTEGER"),
    TextColumn("words", "INTEGER"),
    TextColumn("topic", inherited=True),
    TextColumn("topic_writer_family", inherited=True),
    TextColumn("domain", inherited=True),
    TextColumn("source", inherited=True),
    TextColumn("source_family", inherited=True),
    TextColumn("source_id", inherited=True),
    TextColumn("author", inherited=True),
    TextColumn("document", inherited=True),
    TextColumn("license", inherited=True),
    TextColumn("url", inherited=True),
    TextColumn("written_at", "DATE"),
    TextColumn("generator", inherited=True),
    TextColumn("generator_family", inherited=True),
    TextColumn("generator_revision", inherited=True),
    TextColumn("rewriter"),
    TextColumn("rewriter_family"),
    TextColumn("rewriter_model_family"),
    TextColumn("method"),
    TextColumn("perturbed", "BOOLEAN"),
    TextColumn("edit_ratio", "DOUBLE"),
    TextColumn("generated_at", "TIMESTAMP"),  # UTC; null on every row that came from a source
    TextColumn("benchmark", "BOOLEAN"),  # from a source with role = "benchmark": kept as received
    TextColumn("benchmark_label"),
    TextColumn("benchmark_split"),
    TextColumn("split", inherited=True),
    TextColumn("track"),
    TextColumn("prompt_style", inherited=True),
    TextColumn("cut", inherited=True),  # the ends that the text lacks: start, end or both
    TextColumn("edit_scope"),  # what a model was given at a time: the text, or sentences
    TextColumn("total_edit_ratio", "DOUBLE"),
    TextColumn("own_columns", inherited=True),  # JSON; see corpus.own_columns
)
