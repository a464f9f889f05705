"""Every text from which the canonical form drops a letter or digit, by the rule that drops it.

    python benchmarks/canonical_form.py DATA [drops.jsonl]

DATA holds `*/*/*.jsonl.gz` files with a `text` column. The second file gets a line for each text and rule.
"""

import gzip
import json
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import regex
from rapidfuzz.distance import Indel

from corpus.thai import canonical
from corpus.thai.form import Form
from corpus.thai.markup import DECODING, MARKUP, NUMBERING
from corpus.thai.rules import Rule
from corpus.thai.typography import TYPOGRAPHY

NOT_CONTENT = regex.compile(r"[^\p{L}\p{N}]+")


def content(text: str) -> str:
    return NOT_CONTENT.sub("", unicodedata.normalize("NFC", text))


def lost(before: str, after: str) -> list[str]:
    """The runs of letters and digits that `before` has and `after` lacks."""
    before = content(before)
    steps = Indel.opcodes(before, content(after))
    return [before[step.src_start : step.src_end] for step in steps if step.tag == "delete"]


def watched(rule: Rule, drops: dict[str, list[str]]) -> Rule:
    def apply(text: str) -> str:
        result = rule.apply(text)
        if result != text and (runs := lost(text, result)):
            drops.setdefault(rule.name, []).extend(runs)
        return result

    return rule._replace(apply=apply)


def main(data: Path, listing: Path | None) -> None:
    drops: dict[str, list[str]] = {}
    form = Form(
        [watched(rule, drops) for rule in DECODING],
        [watched(rule, drops) for rule in [*MARKUP, NUMBERING, *TYPOGRAPHY]],
    )
    found = []
    texts = 0
    for path in sorted(data.glob("*/*/*.jsonl.gz")):
        with gzip.open(path) as lines:
            for number, line in enumerate(lines, 1):
                text = json.loads(line)["text"]
                texts += 1
                result = canonical(text)
                if result.split() == text.split() or not lost(text, result):
                    continue
                drops.clear()
                if runs := lost(text, form.tidier.one(text)[0]):
                    drops["characters"] = runs
                assert form.of(text) == result
                for rule, runs in (drops or {"unexplained": lost(text, result)}).items():
                    found.append({"file": path.name, "line": number, "rule": rule, "dropped": runs})
    print(
        f"{len({(drop['file'], drop['line']) for drop in found}):,} of {texts:,} texts lose a letter or digit"
    )
    for rule, count in Counter(drop["rule"] for drop in found).most_common():
        print(f"{count:7,}  {rule}")
    if listing:
        listing.write_text("".join(json.dumps(drop, ensure_ascii=False) + "\n" for drop in found), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if len(sys.argv) > 2 else None)
