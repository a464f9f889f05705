"""The kinds of word with which a model talks about its task, as opposed to doing it.

No list of phrases can hold every preamble or note. But each is made of a few kinds of word: it hands something
over, names a piece of writing, an act of editing or a quality of style, or points at the request. Prose has
one or two of these by chance, so a sentence is judged by how many kinds it has together.
"""

import re

WORK = (
    r"(?:text|version|essay|article|story|abstract|review|summary|paragraph|passage|sentence|draft|rewrite"
    r"|revision|rendition|reformulation|refinement|paraphrase|translation|continuation|response|answer|content"
    r"|excerpt|introduction|poem|monologue|narrative|write-?up|writing|output|key point)s?"
)
THAI_WORK = r"(?:ข้อความ|บทความ|เรียงความ|ฉบับ|เนื้อหา|คำแปล|บทคัดย่อ|เรื่องสั้น|คำตอบ|ประโยค|ย่อหน้า|สุนทรพจน์|รีวิว|เวอร์ชั่?น)"
THAI_POLITE = r"(?:นะ)?(?:ครับ|ค่ะ|คะ)"
ASSENT = (
    r"(?:sure(?: thing)?|certainly|of course|absolutely|definitely|okay|ok|alright|all right|no problem"
    r"|got it|understood|gladly|you got it|great)"
)
_NUMBER = r"(?:\d+|three|four|five|six|seven|eight|nine|ten)"
_STYLE = (
    r"(?:tone|clarity|flow|readability|coherence|concise\w*|wording|phrasing|word choices?|vocabulary|grammar"
    r"|grammatical|spelling|punctuation|typos?|synonyms?|style|meaning|formal|informal|conversational|engaging"
    r"|fluen\w+|descriptive|lyrical|poetic|enthusiastic|friendl\w+|professional|natural|imagery|language)"
)
_EDITING = r"re-?writ\w+|rewrote|revis(?:e[ds]?|ing|ions?)|rephras\w+|paraphras\w+|reword\w*|reformulat\w+|proofread\w*"
#: These mean editing only beside a word for writing: a bridge can be improved, too.
_CHANGING = (
    r"(?:improv|enhanc|refin|polish|transform|simplif|correct|expand|translat|updat|chang|continu|edit|adjust"
    r"|shorten|condens|humaniz|tweak|modif|alter|restructur|emphasi[sz]|maintain|preserv|retain|fix|tighten)\w*+"
)

#: They are looked for in lower-case text.
_CUES = {
    "handover": (
        r"\b(?:here(?:'s| is| are| goes| comes| it is| you go)|below (?:is|are)|the following is|please find)\b"
        rf"|\A\W*(?:{ASSENT}, this is|this is(?= (?:the )?{_NUMBER}[ -]+(?:word|sentence)))"
        r"|นี่คือ|ต่อไปนี้(?:คือ|เป็น)|ด้านล่าง(?:นี้)?(?:คือ|เป็น)"
    ),
    "assent": rf"\A\W*(?:{ASSENT}[,!.]|ได้เลย|แน่นอน)",
    "speaker": (
        r"\b(?:i(?:'ll|'ve|'d| will| have| can| would| am| also| just| only| made| kept| rewrote| \w+ed)|i'm"
        r"|let me|let's|allow me|my (?:attempt|take))\b|\A\W*(?:consider|check out|this is|how about)\b"
        r"|(?:ผม|ฉัน)(?:ได้|จะ|ขอ)"
    ),
    "work": rf"\b(?:{WORK}|my (?:attempt|take))\b(?<!story(?= of))|{THAI_WORK}",
    "editing": (
        rf"\b(?:{_EDITING}|{_CHANGING} (?:[\w']++,? ){{0,3}}(?:{WORK}|{_STYLE}|words?)|{WORK} (?:\w+ )?{_CHANGING}"
        r"|(?:changes|edits|corrections|improvements|adjustments) (?:i|made|include)"
        r"|made (?:\w+ ){0,3}(?:changes|edits|corrections|improvements|adjustments))\b"
        r"|แก้ไข|ขัดเกลา|เขียนใหม่|เรียบเรียง|ปรับ(?:ปรุง|แก้|สำนวน|ภาษา|คำ)"
    ),
    "style": rf"\b{_STYLE}\b|สำนวน|ไวยากรณ์|อ่านง่าย|ลื่นไหล|กระชับ|ตัวสะกด|ความหมาย",
    "request": (
        rf"\b(?:requested|you (?:asked|provided|gave|wanted|shared)|(?:provided|given|your|above) (?:\w+ )?{WORK}"
        r"|(?:the|your|this|writing) prompts?|your (?:request|instructions|topic)|(?:the|your) original"
        rf"|{_NUMBER}[- ](?:\w+ )?(?:word|sentence|paragraph)s?|word count|fictional)\b"
        r"|ตามที่(?:คุณ)?(?:ขอ|ต้องการ)|ต้นฉบับ"
    ),
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _CUES.items()}
_WEIGHTS = {"handover": 2}

_QUOTATION = r"\"[^\"\n]{1,600}+\"|“[^”\n]{1,600}+”"
_QUOTED = re.compile(_QUOTATION)
#: Up to a stop, a colon, a line end or a Thai polite particle, and the marks that close it.
CLAUSE = re.compile(
    rf"(?:(?<=[\s(*])(?:{_QUOTATION})|(?!{THAI_POLITE}(?![ก-๎]))[^\n.!?:]|[.:](?=[a-z\d/])|\.(?<=\b[A-Z]\.))*+"
    rf"(?:{THAI_POLITE})?(?:[.!?]++[\"”)]*+|(?P<colon>:))?[*_]*+(?P<gap>\s*+)"
)
_STEM = re.compile(r"\b([a-z]{4,5}|\d++)[a-z]*+|(?=([ก-๎]{5}))")


def cues(sentence: str, theirs: str = "") -> set[str]:
    """The kinds of cue in `sentence`, outside quotation marks. Words that `theirs` has too are a person's."""
    plain = _QUOTED.sub('""', sentence.lstrip('"“')).replace("’", "'").lower()
    theirs = theirs.lower()
    return {
        kind
        for kind, pattern in _PATTERNS.items()
        if any(cue[0] not in theirs for cue in pattern.finditer(plain))
    }


def has_cue(sentence: str, *kinds: str) -> bool:
    """Whether `sentence` may have one of these kinds of cue. It is far quicker than `cues`."""
    plain = sentence.replace("’", "'").lower()
    return any(_PATTERNS[kind].search(plain) for kind in kinds)


def weight(kinds: set[str]) -> int:
    """How much these kinds of cue say together."""
    return sum(_WEIGHTS.get(kind, 1) for kind in kinds)


def stems(text: str) -> list[str]:
    """The starts of the longer words, in order. Thai has no spaces, so it gives every run of five letters."""
    return [latin or thai for latin, thai in _STEM.findall(text.lower())]


def restates(piece: str, theirs: str) -> bool:
    """Whether `piece` says what a person said in `theirs`: half of its longer words are there."""
    ours = set(stems(_QUOTED.sub("", piece)) or stems(piece))
    return bool(ours) and 2 * len(ours.intersection(stems(theirs))) >= len(ours)
