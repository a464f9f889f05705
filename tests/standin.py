"""An instant engine and made-up prose, for tests and benchmarks. Nothing here is human text."""

import os
import re
import signal
import time
from pathlib import Path
from random import Random

from corpus.generators import Engine, Reply

_GLUE = ["the", "of", "and", "to", "in", "that", "with", "was", "for", "is", "which", "from"]
_SYLLABLES = [c + v + e for c in "bcdfghlmnprstvw" for v in "aeiou" for e in ("", "n", "r", "t", "ck")]
_SEEDED = Random(0)
_WORDS = ["".join(_SEEDED.choices(_SYLLABLES, k=2)) + "s" for _ in range(20_000)]
_MIXED = _WORDS + _GLUE * 1500
_THAI = [
    *("บ้าน", "โรงเรียน", "ตลาด", "แม่น้ำ", "ภูเขา", "อาหาร", "หนังสือ", "รถไฟ", "ทะเล", "เมือง", "ครู", "ชาวนา"),
    *("เดิน", "อ่าน", "เขียน", "ซื้อ", "ขาย", "ปลูก", "สร้าง", "ชอบ", "เห็น", "สวย", "ใหญ่", "เก่า", "ใหม่", "ร้อน"),
]
#: The share of a text that an instruction with these words has changed.
_SHARES = [
    ("Translate into|Proofread|Fix the mistakes|พิสูจน์อักษร|ตรวจแก้", 0.15),
    ("lightly|minor|a little|Correct|Take the phrases|เล็กน้อย|แก้คำผิด|บางส่วน", 0.2),
    ("Polish this text so|Improve|อ่านลื่น", 0.3),
    ("", 0.55),
]


def prose(seed, words=80, sentence=10):
    random = Random(seed)
    step = sentence // 2
    count = max(words // sentence, 1) * step
    pairs = [
        f"{a} {b}"
        for a, b in zip(random.choices(_GLUE, k=count), random.choices(_WORDS, k=count), strict=True)
    ]
    return " ".join(" ".join(pairs[n : n + step]).capitalize() + "." for n in range(0, count, step))


def thai_prose(seed, words=80):
    random = Random(seed)
    return " ".join("เขา" + "".join(random.choices(_THAI, k=8)) + "ครับ" for _ in range(words // 10))


def reword(text, seed, share):
    random = Random(seed)
    if re.search("[ก-๙]", text):
        return re.sub(
            "|".join(_THAI), lambda m: random.choice(_THAI) if random.random() < share else m[0], text
        )
    return re.sub(r"(?<= )\w+", lambda m: random.choice(_MIXED) if random.random() < share else m[0], text)


def draft(seed, words, topic=""):
    """Prose of that length, to within half a sentence, that begins with the words of its topic."""
    return _with_topic(prose(seed, words + 5), topic)


def _with_topic(text, topic):
    subject = [word for word in re.findall("[a-z]{3,}", topic.lower()) if word != "topic"][-8:]
    # Every other word is a made-up one, which a word of the topic can stand in for.
    return re.sub(r"(?<= )[a-z]{4,}s\b", lambda found: subject.pop(0) if subject else found[0], text)


def answer(prompt, seed, spread=0.0):
    """What an able model might say to a built-in prompt. Its lengths have `spread` as their standard deviation."""
    instruction, _, text = prompt.partition("\n")
    text = text.strip()
    if asked := re.search(r"(\d+) (words|คำ)", instruction):
        words = round(int(asked[1]) * max(Random(seed).gauss(1, spread), 0.2))
        if asked[2] == "คำ":
            return thai_prose(seed, words + 5)
        return draft(seed, words, instruction[asked.end() :])
    if re.search("topic of|text's subject|หัวข้อของ|ว่าด้วยเรื่อง", instruction):
        found = re.findall("|".join(["[a-z]{5,}", *_THAI]), text)
        return " and ".join(Random(seed).sample(found, min(len(found), 4)))
    if re.search("fewer words|ย่อข้อความ", instruction):
        return " ".join(text.rstrip(".").split()[: len(text.split()) * 3 // 4]) + "."
    if re.search("greater length|ขยายความ", instruction):
        more = prose(seed, max(len(text.split()) // 3, 10)).lower().replace(".", "").split()
        return f"{text.rstrip('.')} {' '.join(more[: max(len(text.split()) // 3, 4)])}."
    return reword(text, seed, next(share for words, share in _SHARES if re.search(words, instruction)))


class Instant(Engine):
    """An able model: its replies are whole, on their topic, and of about the length asked for.

    Options: `log` a file for its loads and calls, `delay` a batch, `die_after` calls, `refuse` a prompt. Its drafts
    are `bias` times as long as asked, with a standard deviation of `spread`. With `sentences_only`, it returns
    just the first sentence of a text to edit.
    """

    name = "standin"
    revision = "r1"

    def __init__(self, model):
        super().__init__(model)
        self.capacity = model.options.get("capacity", 256)
        self._calls = 0
        self._log([f"load {model.name}"])

    def _log(self, lines):
        if path := self.model.options.get("log"):
            with Path(path).open("a") as file:
                file.writelines(line + "\n" for line in lines)

    def generate(self, requests):
        options = self.model.options
        self._log(f"{self.model.name} {request.id}" for request in requests)
        self._calls += len(requests)
        if (fuse := options.get("fuse")) and self._calls > options["die_after"] and Path(fuse).exists():
            Path(fuse).unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(options.get("delay", 0))
        return [self._reply(request) for request in requests]

    def _reply(self, request):
        options = self.model.options
        prompt = request.prompt
        if bias := options.get("bias"):
            prompt = re.sub(
                r"\d+(?= words| คำ)", lambda asked: str(round(int(asked[0]) * bias)), prompt, count=1
            )
        text = answer(prompt, request.seed, options.get("spread", 0))
        if options.get("sentences_only") and "\n" in prompt:
            text = text.partition(". ")[0].rstrip(".") + "."
        if re.search(options.get("refuse", "$^"), request.prompt):
            text = "I'm sorry, but I can't help with that."
        sent = sum(tokens(message["content"]) + 4 for message in request.messages)
        if tokens(text) <= request.max_tokens:
            return Reply(request.id, text, "stop", sent, tokens(text))
        kept = len(text) * request.max_tokens // tokens(text)
        return Reply(request.id, text[:kept], "length", sent, request.max_tokens)


def tokens(text):
    return len(text) // 4
