"""Dates in any usual spelling, Thai ones too. Day and month are never guessed."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Mask
from corpus.errors import InputError
from corpus.recipe import Source
from corpus.sources.entries import Entries
from corpus.sources.numerals import ascii_digits

_THAI_MONTHS = (
    *("มกราคม|ม.ค.", "กุมภาพันธ์|ก.พ.", "มีนาคม|มี.ค.", "เมษายน|เม.ย.", "พฤษภาคม|พ.ค.", "มิถุนายน|มิ.ย."),
    *("กรกฎาคม|ก.ค.", "สิงหาคม|ส.ค.", "กันยายน|ก.ย.", "ตุลาคม|ต.ค.", "พฤศจิกายน|พ.ย.", "ธันวาคม|ธ.ค."),
)
_THAI_MONTH = re.compile("|".join(f"({names.replace('.', '[.]? ?')})" for names in _THAI_MONTHS))
#: A time of day, and the zone that follows it in any spelling. It has no number that could be a day or year.
_TIME = (
    r"(?i)(?:T|[,_ ]+(?:at +|[-–|@] *)?|^|[, ]*เวลา *)"
    r"(?:\pN\pN?:\pN\pN(?::\pN\pN)?(?:[.,]\pN+)?(?: *[ap]\.?m\b\.?| *น\.)?"
    r"|\pN\pN?(?:\.\pN\pN){0,2} *(?:[ap]\.?m\b\.?|น\.|นาฬิกา))"
    r"(?: *(?:(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?\b|Z\b|UTC?\b|(?-i:[A-Z]{1,4}T)\b|[a-z][a-z_]+/[a-z_/]+"
    r"|\([^()]*\)|\[[^\[\]]*\]|(?:[a-z]+ )+time\b|(?:[a-z]{2,5}\.?|(?:[a-z]\.)+)$))*"
)
#: What is put in place of each pattern, in turn, to leave the day alone.
_TO_THE_DAY = {
    # Recent systems put a narrow space before AM and PM.
    "\u202f": " ",
    # After ISO's own date, or a camera's, nothing else matters.
    r"^(\d{4})[-:](\d\d)[-:](\d\d)(?:[-T_ ]\d\d.*|Z|\+\d\d:\d\d)$": r"\1-\2-\3",
    r"^(\d{8})[T_ ]\d\d.*$": r"\1",
    # After a year: a remark in brackets, and times that are known only by their place.
    r"(\pN) *\([^()]*\)$": r"\1",
    r"(?i)(\pN{4})(?::\d\d:\d\d.*|,? \d\d?\.\d\d|,? (?:at )?(?:noon|midnight))$": r"\1",
    _TIME: " ",
}
_NUMBERS_ONLY = re.compile(r"\D*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})(?:[, ]+(?:\D*|\d\d?[.h]\d\d\D*))?")
_YEAR_FIRST = re.compile(r"(?:[พค]\.?ศ\.?\s*)?(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?:\.0)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)")
_BUDDHIST_ERA = 543


def read_dates(entries: Entries, source: Source) -> None:
    """Turn `date` into `written_at`, and reject the rows where it is no date."""
    if "date" not in entries.columns:
        return
    encoded = _without_times(entries["date"]).dictionary_encode()
    spellings = [_plain(value) for value in encoded.dictionary.to_pylist()]
    day_first = _day_first(entries, source, spellings, encoded.indices)

    def dates(order: bool) -> pa.Array:
        return pa.array([parse_date(text, order) for text in spellings], pa.date32()).take(encoded.indices)

    entries["written_at"] = (
        dates(True) if day_first.all() else pc.if_else(day_first, dates(True), dates(False))
    )
    if source.role != "benchmark":
        entries.reject(
            entries.has("date") & ~entries.has("written_at"),
            "bad_date",
            lambda row: (
                f'"{entries.value("date", row)}" is no date. '
                'Write it like 2020-03-15, or set columns = { date = "" }'
            ),
        )


def _without_times(dates: pa.Array) -> pa.Array:
    encoded = dates.dictionary_encode()
    days = encoded.dictionary
    for pattern, replacement in _TO_THE_DAY.items():
        days = pc.replace_substring_regex(days, pattern, replacement)
    return pc.utf8_trim(days, " ,").take(encoded.indices)


def parse_date(text: str, day_first: bool) -> date | None:
    """A year or a month alone stands for its first day."""
    with suppress(ValueError, OverflowError):
        if parts := _YEAR_FIRST.fullmatch(text):
            return _date(int(parts[1]), int(parts[2] or 1), int(parts[3] or 1))
        if parts := _YEAR_LAST.fullmatch(text):
            day, month = (parts[1], parts[2]) if day_first else (parts[2], parts[1])
            year = int(parts[3])  # 63 may be 1963 or the Buddhist 2563, and stays no date
            return _date(year + 2000 if year < 50 else year, int(month), int(day))
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return _from_number(int(float(text)))
        if re.search("[ก-๎]", text):
            return _from_thai(text)
        return _from_words(text) if len(text) < 80 and re.search("[A-Za-z]{3}", text) else None
    return None


def _plain(text: str) -> str:
    """With ASCII digits, and without the words around a date in numbers."""
    text = ascii_digits(text)
    # A weekday or a zone must not hide that the order of day and month is open.
    numbers = _NUMBERS_ONLY.fullmatch(text)
    return numbers[1] if numbers else text


def _date(year: int, month: int, day: int) -> date | None:
    year -= _BUDDHIST_ERA if year >= 2300 else 0
    return date(year, month, day) if 1000 <= year <= 2200 else None


def _from_number(number: int) -> date | None:
    digits = len(str(number))
    if digits == 5:  # a spreadsheet's day number
        return date(1899, 12, 30) + timedelta(number)
    if digits in (8, 14):
        return _date(*(int(str(number)[start:end]) for start, end in ((0, 4), (4, 6), (6, 8))))
    if digits in (9, 10, 12, 13):  # Unix time
        return date(1970, 1, 1) + timedelta(seconds=number // (1000 if digits > 10 else 1))
    return None


def _from_thai(text: str) -> date | None:
    """The month's name with a day and a year in any order. Every number in the text must be one of the two."""
    is_common_era = re.search(r"ค\.? ?ศ", text)
    # The eras and the weekdays hold letters that abbreviate months.
    text = re.sub(r"[พค]\.? ?ศ\.?|(?:พุทธ|คริสต์?)ศักราช|พฤหัส(?:บดี)?", " ", text)
    months = list(_THAI_MONTH.finditer(text))
    if len(months) != 1:
        return None
    month = months[0].lastindex or 0
    before = re.findall(r"\d+", text[: months[0].start()])
    after = re.findall(r"\d+", text[months[0].end() :])
    numbers = before + after
    if len(numbers) == 2 and len(numbers[0]) == 4:
        numbers.reverse()
    if len(numbers) not in (1, 2) or len(numbers[-1]) not in (2, 4):
        return None
    year = int(numbers[-1])
    if year < 100:
        if len(numbers) == 1 and year <= 31:  # it may as well be a day
            return None
        year += 2000 if is_common_era else 2500
        if len(numbers) == 2 and int(numbers[-1]) <= 31 and not is_common_era:
            return None  # 18 may be 2018 or the Buddhist 2518
    return _date(year, month, int(numbers[0]) if len(numbers) == 2 else 1)


def _from_words(text: str) -> date | None:
    from dateutil.parser import parse

    text = re.sub(r"\b2[3-7]\d\d\b", lambda year: str(int(year[0]) - _BUDDHIST_ERA), text)
    found = parse(text, default=datetime(4, 1, 1), ignoretz=True)
    return _date(found.year, found.month, found.day)


def _day_first(entries: Entries, source: Source, spellings: list[str], codes: pa.Array) -> Mask:
    """For each row: as the source says, else as the dates of its file prove."""
    numbers = [
        (int(parts[1]), int(parts[2])) if (parts := _YEAR_LAST.fullmatch(text)) else (0, 0)
        for text in spellings
    ]
    if source.date_order or not any(first for first, _ in numbers):
        return np.full(entries.size, source.date_order != "month-first")
    first, second = np.array([*numbers, (0, 0)])[codes.fill_null(-1).to_numpy()].T
    files = entries["file"].indices.to_numpy()
    by_day = np.isin(files, files[(first > 12) & (second <= 12)])
    by_month = np.isin(files, files[(second > 12) & (first <= 12)])
    unclear = (first != second) & (np.maximum(first, second) <= 12) & (by_day == by_month) & entries.live
    for row in np.flatnonzero(unclear)[:1].tolist():
        raise InputError(
            f"{entries.value('file', row)}, line {entries.value('line', row)}: "
            f'in the date "{entries.value("date", row)}", '
            'either number may be the day. Set date_order = "day-first" or "month-first".'
        )
    return np.asarray((first > 12) | (by_day & (second <= 12)))
