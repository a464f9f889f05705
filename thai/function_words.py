"""The commonest short words of English, and of the languages in Latin script that could pass for it."""

from functools import cache

import numpy as np

from corpus.thai.points import Array, kernel, to_points

# What a listed word is, as bits.
ENGLISH = 1
FOREIGN = 2
TITLE = 4  # an abbreviation that never ends a sentence
ABBREVIATION = 8  # one that may
OPENER = 16  # with a capital, it starts a sentence and is no name
ENDING = 32  # the last three letters of many English words, and of few others

# Words that English shares with a neighbour (a, in, is, no, die, was, per) are evidence for neither.
_LISTS = {
    ENGLISH: """the and of that with for this it you are be have has had not but they from or by at which
    their there were been would can could should when what who how if because about more some than then these
    those its our your his she him them my out up into other one does did very just like people each only such
    may use used using between after any many most get make good think know thank thanks please we will all also
    where while through why being over new time first well now much way need want even here however""",
    ENDING: """ing ted ned red sed led ded ved hed ced ked med ied ged eed zed ped wed yed lly ely tly rly ily
    sly bly dly gly ity ght ugh ous ful ess nce ncy ive ure ons ial cal ics ary ery ory ays ows own ood ook ool
    ork ack elf ple ble ize ism ths ish dge ngs nts ies ect cts rds way ard ear""",
    FOREIGN: """le la les des du un une et est que qui dans pour pas sur au aux ce cette il elle nous vous je
    sont avec mais ne se de en el los las del una por con para es su sus lo como pero muy esta este y che di
    della delle gli non sono nel alla anche da das dos em um uma os ao na mais foi seu der und ist nicht ein
    eine einen den dem zu mit sich auf von ich sie wir auch wird sind im aus bei nach oder het een van dat
    niet zijn voor ook aan te op ik er och att som det av ett inte jag har til og ikke jeg nie jest sie ze od
    po jak ale czy przez jako jsou pro ja ei oli se ovat kun mutta joka olla az egy hogy nem meg bir ve bu ile
    olarak daha gibi ama yang dan ini itu dengan untuk tidak dari dalam akan pada ada saya kami ang ng mga sa
    ay ya wa kwa ni katika za si cu pe din este sau ad ut sed cum quod sunt yr yn ac ar ez eta ka ku""",
    TITLE: "mr mrs ms dr prof st mt gen sen rep gov rev hon capt col lt sgt messrs vs cf viz",
    ABBREVIATION: """etc al fig figs eq eqs no nos vol vols pp ch sec ref refs inc ltd co corp jr sr bros dept
    univ ave rd approx ca est ed eds jan feb mar apr jun jul aug sep sept oct nov dec ft lb lbs oz sp spp resp
    suppl op cit ibid""",
    OPENER: """the a an it its he she they we i you this that these those there in on at but and so if when
    as for however his her their our my what after then""",
}

_SLOTS = 4096
_MAX_LETTERS = 8


@cache
def word_table() -> Array:
    """A hash table: each row is a word's key and its bits."""
    table = np.zeros((_SLOTS, 2), np.int64)
    for bit, listed in _LISTS.items():
        for word in listed.split():
            slot, key = _find(table, to_points(word), 0, len(word))
            table[slot] = key, table[slot, 1] | bit
    return table


@kernel
def look_up(table: Array, points: Array, start: int, end: int) -> int:
    """The bits of the word `points[start:end]`, in any case."""
    return 0 if end - start > _MAX_LETTERS else int(table[_find(table, points, start, end)[0], 1])


@kernel
def _find(table: Array, points: Array, start: int, end: int) -> tuple[int, int]:
    key = 0
    for index in range(start, end):
        key = key << 7 | min(points[index] | 0x20, 0x7F)
    slot = key % (_SLOTS - 3)
    while table[slot, 0] and table[slot, 0] != key:
        slot = (slot + 1) % _SLOTS
    return slot, key
