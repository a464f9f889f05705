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


def prose(seed, words=80, sentence=10):
    random, step = Random(seed), sentence // 2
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


def answer(prompt, seed):
    """What an obedient model might say to one of the built-in prompts."""
    instruction, _, text = prompt.partition("\n")
    if asked := re.search(r"(\d+) (words|คำ)", instruction):
        return prose(seed, int(asked[1]), 20) if asked[2] == "words" else thai_prose(seed, int(asked[1]))
    if "topic of" in instruction:
        return " ".join(prose(seed, 10).split()[:4])
    if "fewer words" in instruction:
        return " ".join(text.rstrip(".").split()[: len(text.split()) * 3 // 4]) + "."
    if "greater length" in instruction:
        return f"{text.rstrip('.')} {' '.join(prose(seed, 10).lower().split()[:4])}."
    if "Translate into" in instruction:
        return reword(text, seed, 0.15)
    light = any(word in instruction for word in ("Polish", "Correct", "ขัดเกลา", "แก้คำผิด"))
    return reword(text, seed, 0.2 if light else 0.55)


class Instant(Engine):
    """Options: `log` a file for its loads and calls, `delay` a batch, `die_after` calls, `refuse` a prompt."""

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
        refused = re.search(self.model.options.get("refuse", "$^"), request.prompt)
        text = "I'm sorry, but I can't help with that." if refused else answer(request.prompt, request.seed)
        return Reply(request.id, text, "stop", len(request.prompt) // 4, len(text) // 4)
