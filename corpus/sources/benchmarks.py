"""Public benchmarks: what each row of theirs says, in the default source columns."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from corpus.errors import InputError
from corpus.recipe import Source
from corpus.records import sha256
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN, RAW_AI, REWRITTEN_AI
from corpus.sources.batch import whole_characters

Row = Mapping[str, Any]
Text = dict[str, Any]


class LabelError(ValueError):
    """A row says something that its benchmark never does."""


@dataclass(frozen=True)
class Format:
    texts: Callable[[Row, Source], Iterator[Text]]
    required: tuple[str, ...]
    optional: tuple[str, ...]
    #: The names that the benchmark's own files give to a column. The first that a file has is read.
    aliases: Mapping[str, tuple[str, ...]] | None = None


def _raid(row: Row, source: Source) -> Iterator[Text]:
    text = {"id": row["id"], "text": row["generation"], "group": row["source_id"]}
    text |= {"topic": row["title"], "domain": row["domain"]}
    if row["model"]:
        human = row["model"].lower() == HUMAN
        text |= _written(human, row["model"]) | {"label": HUMAN if human else "machine"}
        attack = (row["attack"] or "none").lower().removeprefix("perplexity_")
        if attack != "none":
            text |= _changed(human, "dipper" if attack == "paraphrase" else None, attack)
            text["parent"] = row["adv_source_id"] if row["adv_source_id"] != row["id"] else None
    yield text


_MAGE_SOURCE = re.compile(
    r"(?P<domain>.+?)_(?:human|machine_(?P<method>continuation|topical|specified)_(?P<model>.+?)|(?P<gpt>gpt4))"
    r"(?P<paraphrased>_para)?"
)


def _mage(row: Row, source: Source) -> Iterator[Text]:
    machine = _choose(row, "label", {"0": True, "1": False})
    if row["src"] is None and machine is not None:  # the testbeds have no src
        yield {"text": row["text"], "label": row["label"]} | _written(not machine, None)
        return
    parts = _MAGE_SOURCE.fullmatch(row["src"] or "")
    if not parts:
        raise LabelError(f'src is "{row["src"]}", not like cmv_human or roct_machine_continuation_opt_13b')
    model = parts["model"] or parts["gpt"]
    if machine is not None and machine != bool(model or parts["paraphrased"]):
        raise LabelError(f'label {row["label"]} contradicts src "{row["src"]}": in MAGE, 0 is machine')
    text = {"text": row["text"], "domain": parts["domain"], "label": row["label"], "method": parts["method"]}
    text |= _written(not model, model)
    if parts["paraphrased"]:
        text |= _changed(not model, "gpt-3.5-turbo", "paraphrase")
    if parts["method"] == "continuation":  # of a human text's first 30 words
        text["opening"] = " ".join((row["text"] or "").split(maxsplit=30)[:30])
    yield text


_DETECTRL_DOMAINS = {
    "abstract": "arxiv",
    "document": "xsum",
    "story": "writing_prompt",
    "content": "yelp_review",
}


def _detectrl(row: Row, source: Source) -> Iterator[Text]:
    human = _choose(row, "label", {"human": True, "llm": False})
    kind = (row["data_type"] or "").lower()
    file = PurePosixPath(row["file"]).name.lower()
    own_domain = _detectrl_domain(kind)
    text = {"text": row["text"], "label": row["label"], "domain": own_domain or _domain_of_file(file)}
    if human is None:
        yield text
        return
    # data_type names the field that the text was taken from, and some of a model's are labelled human.
    human = human and not kind.endswith("_llm")
    text |= _written(human, row["llm_type"])
    changes = {
        "polish": (row["llm_type"], "polish"),
        "dipper": ("dipper", "paraphrase"),
        "back_translation": ("back_translation", "back_translation"),
        "_character": (None, "misspelling"),
        "_word": (None, "synonym"),
        "_sent": (None, "misspelling"),
    }
    change = next((change for word, change in changes.items() if word in kind), None)
    if human and "human_centered" in f"{file} {kind}":
        # A quarter of its sentences are a model's.
        text |= {"provenance": AI_EDITED_HUMAN, "rewriter": row["llm_type"], "method": "sentence_mixing"}
    elif change and (human or not kind.endswith("_human")):
        text |= _changed(human, *change)
    elif not human and "prompt" in kind and not own_domain:
        text["method"] = kind
    yield text


def _detectrl_domain(kind: str) -> str | None:
    return kind if kind in _DETECTRL_DOMAINS.values() else _DETECTRL_DOMAINS.get(kind)


def _domain_of_file(name: str) -> str | None:
    return next((domain for domain in _DETECTRL_DOMAINS.values() if domain in name), None)


def _detectrl_x(row: Row, source: Source) -> Iterator[Text]:
    human = _named(row["human_written_text"], label=HUMAN, provenance=HUMAN)
    draft = _named(row["llm_generated_text"], label="llm", **_written(False, row["model"]))
    texts = [human, draft]
    if row["llm_refined_text"]:
        provenance = source.classes.get("llm_refined_text")
        if not provenance:
            raise InputError(
                "DetectRL-X describes llm_refined_text both as human and as machine text. Say which it is: "
                'classes = { llm_refined_text = "ai_edited_human" }, or "rewritten_ai".'
            )
        refined = _named(row["llm_refined_text"], label="refined", provenance=provenance, method="polish")
        texts.append(
            refined
            | {"parent": (draft if provenance in AI_ORIGIN else human)["id"], "rewriter": row["model"]}
        )
    yield from _together(texts, human["id"] or draft["id"], domain=row["domain"])


def _m4(row: Row, source: Source) -> Iterator[Text]:
    texts = [_named(text, label=HUMAN, provenance=HUMAN) for text in _listed(row["human_text"])]
    texts += [
        _named(_completion(text, row["prompt"]), label="machine", **_written(False, row["model"]))
        for text in _listed(row["machine_text"])
    ]
    # Prompts are no topics: many quote the human text.
    yield from _together(texts, texts[0]["id"] or texts[-1]["id"], domain=row["source"], topic=row["title"])


def _completion(text: str | None, prompt: str | None) -> str | None:
    """Without the prompt, which some models' output repeats."""
    if text and prompt and prompt.strip() and text.lstrip().startswith(prompt.strip()):
        return text.lstrip().removeprefix(prompt.strip()).lstrip()
    return text


def _hc3(row: Row, source: Source) -> Iterator[Text]:
    texts = [_named(text, label=HUMAN, provenance=HUMAN) for text in _listed(row["human_answers"])]
    texts += [
        _named(text, label="chatgpt", **_written(False, "chatgpt"))
        for text in _listed(row["chatgpt_answers"])
    ]
    yield from _together(texts, _named(row["question"])["id"], domain=row["source"], topic=row["question"])


_BEEMO_EDITORS = {"llama-3.1-70b_edits": "llama-3.1-70b", "gpt-4o_edits": "gpt-4o"}


def _beemo(row: Row, source: Source) -> Iterator[Text]:
    def part(column: str, text: str | None, suffix: str = "", **facts: Any) -> Text:
        return {"id": f"{row['id']}/{column}{suffix}", "text": text, "label": column, **facts}

    draft = part("model_output", row["model_output"], **_written(False, row["model"]))
    edit = {"provenance": REWRITTEN_AI, "parent": draft["id"], "generator": row["model"]}
    texts = [draft, part("human_output", row["human_output"], provenance=HUMAN)]
    texts.append(part("human_edits", row["human_edits"], **edit, rewriter=HUMAN, method="human_edit"))
    for column, editor in _BEEMO_EDITORS.items():
        for prompt, text in _edits(row[column], column).items():
            texts.append(part(column, text, f"/{prompt}", **edit, rewriter=editor, method="polish"))
    yield from _together(texts, row["id"], domain=row["category"], topic=row["prompt"])


def _edits(literal: str | None, column: str) -> dict[str, str]:
    try:
        value = ast.literal_eval(literal or "[]")
        return {
            key: text
            for edit in ([value] if isinstance(value, dict) else value)
            for key, text in edit.items()
        }
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError) as error:
        raise LabelError(f"{column} is no list like [{{'P1': '...'}}]") from error


def _labelled(row: Row, source: Source) -> Iterator[Text]:
    """COLING 2025 and PAN 2025."""
    human = _choose(row, "label", {"0": True, "1": False})
    text = {"id": row["id"], "text": row["text"], "label": row["label"]}
    text["domain"] = row.get("sub_source") or row.get("genre")
    if human is not None:
        text |= _written(human, row["model"])
    if human is False and (row["model"] or "").lower().endswith("-paraphrase"):
        text |= _changed(False, row["model"][: -len("-paraphrase")], "paraphrase")
    yield text


def _written(human: bool, model: str | None) -> Text:
    return {"provenance": HUMAN} if human else {"provenance": RAW_AI, "generator": model}


def _changed(human: bool, rewriter: str | None, method: str) -> Text:
    """A human text stays human under a rule, but not under a model."""
    by_model = method in ("polish", "paraphrase", "back_translation")
    provenance = (AI_EDITED_HUMAN if by_model else HUMAN) if human else REWRITTEN_AI
    return {"provenance": provenance, "rewriter": rewriter, "method": method}


def _choose(row: Row, column: str, meanings: dict[str, bool]) -> bool | None:
    if row[column] is None:
        return None
    if row[column].lower() in meanings:
        return meanings[row[column].lower()]
    raise LabelError(f'{column} is "{row[column]}", not {" or ".join(meanings)}')


def _named(text: str | None, **facts: Any) -> Text:
    """Named after its content, so that a text which recurs in several files is one row."""
    text = text and whole_characters(text)
    name = sha256(f"{facts.get('provenance')}\n{facts.get('generator')}\n{text}")[:20] if text else None
    return {"id": name, "text": text, **facts}


def _together(texts: list[Text], group: str | None, **facts: Any) -> Iterator[Text]:
    for text in texts:
        # One answer under two questions is two rows here. The build merges them, and joins their groups.
        yield (
            text | facts | {"group": group} | {key: _within(group, text.get(key)) for key in ("id", "parent")}
        )


def _within(group: str | None, name: str | None) -> str | None:
    return name if not name or not group or name.startswith(group) else f"{group}/{name}"


def _listed(value: str | None) -> list[str | None]:
    """A text, or the texts of a JSON list. An empty list is one empty text, so that it is accounted for."""
    if value and value.startswith("["):
        try:
            return [text if isinstance(text, str) else None for text in json.loads(value)] or [None]
        except ValueError:
            pass
    return [value]


FORMATS = {
    "raid": Format(
        _raid, ("id", "generation"), ("adv_source_id", "source_id", "model", "attack", "domain", "title")
    ),
    "mage": Format(_mage, ("text", "label"), ("src",)),
    "detectrl": Format(_detectrl, ("text", "label"), ("data_type", "llm_type")),
    "detectrl-x": Format(
        _detectrl_x, ("human_written_text", "llm_generated_text"), ("llm_refined_text", "model", "domain")
    ),
    "m4": Format(
        _m4,
        ("human_text", "machine_text"),
        ("model", "source", "title", "prompt"),
        {
            "human_text": ("human_text", "human_reviews", "abstract", "text"),
            # Where a file has the completion apart, its machine_text starts with the prompt.
            "machine_text": (
                "machine_abstract",
                "machine_answer",
                "machine_text",
                "machine_reviews",
                "bloom_reviews",
            ),
            "title": ("title", "question"),
        },
    ),
    "coling": Format(_labelled, ("id", "text"), ("label", "model", "source", "sub_source")),
    "hc3": Format(_hc3, ("question", "human_answers", "chatgpt_answers"), ("source",)),
    "beemo": Format(
        _beemo,
        ("id", "model_output", "human_output", "human_edits"),
        ("model", "category", "prompt", *_BEEMO_EDITORS),
    ),
    "pan": Format(_labelled, ("id", "text"), ("label", "model", "genre")),
}
