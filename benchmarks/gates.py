"""What the gates make of real models' texts.

    python benchmarks/gates.py replay DATA [--show]   real drafts and edits, passed through the gates again
    python benchmarks/gates.py briefs DATA            texts with their own topic, against texts with another's

DATA holds en/ and th/, as for the tests. `--show` prints each text that is rejected or changed.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from math import inf
from pathlib import Path
from random import Random

from corpus.gates.faults import lower_words
from corpus.gates.relevance import brief_fault, off_brief
from corpus.gates.replies import check_reply
from corpus.generators.prompts import Prompt
from corpus.generators.writers import ReplyRequirements
from corpus.records import Reply
from corpus.rewriters.methods import METHODS
from corpus.thai import canonical, language, word_list

REPLAYED = {
    "en/matched/outfox": "raw_ai",
    "th/matched/model_drafts": "raw_ai",
    "en/wider/imbd": "ai_edited_human",
}
DRAFTS_WITH_TOPICS = ("th/matched/model_drafts",)
#: No English set has real drafts with their topics, so the halves of a titled human text stand in for a pair.
TITLED = ("wikipedia", "acl_abstracts", "wikinews", "elife_digests", "stackexchange", "storybooks")
EDIT_METHODS = {"polish": "polish", "full_rewrite": "paraphrase"}


def read(data, name):
    with gzip.open(data / f"{name}.jsonl.gz", "rt", encoding="utf-8", newline="\n") as file:
        return [json.loads(line) for line in file]


def pairs(data, name, provenance):
    """Each text of this class, with its group's original in canonical form."""
    rows = read(data, name)
    originals = {row["group"]: canonical(row["text"]) for row in rows if row["provenance"] == "human"}
    return [(row, originals[row["group"]]) for row in rows if row["provenance"] == provenance]


def replay(arguments):
    """An accepted text is intact if it keeps all of its words, and otherwise trimmed. No band of length applies."""
    for name, provenance in REPLAYED.items():
        outcomes = Counter()
        for row, original in pairs(arguments.data, name, provenance):
            required = ReplyRequirements("draft", Prompt(""), original, language(original), (0, inf))
            if provenance == "raw_ai":
                required = required._replace(brief=row.get("topic") or "")
            else:
                required = required._replace(
                    kind="edit", content=METHODS[EDIT_METHODS[row["method"]]].whole_content
                )
            text, fault, words = check_reply(Reply("", row["text"]), required)
            arrived = word_list(canonical(row["text"]))
            outcome = fault.reason if fault else "intact" if words == arrived else "trimmed"
            outcomes[outcome] += 1
            if arguments.show and fault:
                print(f"{row['id']} {fault.reason} ({fault.detail}): {text[:150]} ... {text[-80:]}")
            elif arguments.show and outcome == "trimmed":
                changes = SequenceMatcher(None, arrived, words, autojunk=False).get_opcodes()
                lost = [" ".join(arrived[start:end]) for kind, start, end, *_ in changes if kind != "equal"]
                print(f"{row['id']} trimmed: {' | '.join(lost)[:200]}")
        total = outcomes.total()
        accepted = outcomes["intact"] + outcomes["trimmed"]
        print(f"{name}: {accepted / total:.1%} of {total} accepted; {dict(outcomes.most_common())}")


def briefs(arguments):
    """A shuffled text is another one of the same set and domain, with another topic."""
    sets = {}
    for name in DRAFTS_WITH_TOPICS:
        sets[name] = [
            (row["domain"], row["topic"], lower_words(canonical(row["text"])), lower_words(original))
            for row, original in pairs(arguments.data, name, "raw_ai")
            if row.get("topic")
        ]
    for name in TITLED:
        sets[name] = []
        for row in read(arguments.data, f"en/human/{name}")[:400]:
            words = lower_words(canonical(row["text"]))[:600]
            if row.get("topic") and len(words) >= 100:
                sets[name].append(
                    (row["domain"], row["topic"], words[: len(words) // 2], words[len(words) // 2 :])
                )
    for name, entries in sets.items():
        by_domain = defaultdict(list)
        for entry in entries:
            by_domain[entry[0]].append(entry)
        random = Random(0)
        counts = Counter()
        for domain, topic, draft, original in entries:
            _, other_topic, other_draft, _ = random.choice(
                [one for one in by_domain[domain] if one[1] != topic]
            )
            counts["own drafts"] += bool(off_brief(draft, topic, original))
            counts["shuffled drafts"] += bool(off_brief(other_draft, topic, original))
            for kind, title in (("own titles", topic), ("shuffled titles", other_topic)):
                fault = brief_fault(
                    lower_words(title), original if name in DRAFTS_WITH_TOPICS else draft + original
                )
                counts[kind] += bool(fault and fault.reason == "useless_brief")
        shares = ", ".join(f"{kind} {count / len(entries):.1%}" for kind, count in counts.items())
        print(f"{name}, {len(entries)} texts. Rejected: {shares}")


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (replay, briefs)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=modes)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true")
    parsed = parser.parse_args()
    modes[parsed.mode](parsed)
