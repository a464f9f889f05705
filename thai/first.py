"""Plain first versions of the text functions."""

import re
import unicodedata

import pyarrow as pa

_PLAIN = {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"', 0x200B: "", 0xFEFF: "", 0: ""}
_WORD = re.compile(r"[ก-๎]{1,4}|[^\W_]+(?:'[^\W_]+)*")


def canonical(text: str, markup: str = "auto") -> str:
    text = unicodedata.normalize("NFC", text.encode(errors="ignore").decode().translate(_PLAIN))
    return " ".join(text.replace("\u0e4d\u0e32", "\u0e33").split())


def canonical_array(texts: pa.Array, markup: str = "auto") -> pa.ChunkedArray:
    return pa.chunked_array([[t and canonical(t, markup) for t in texts.to_pylist()]], pa.large_string())


def words(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def language(text: str) -> str:
    return "th" if re.search("[ก-๎]", text) else "en"


def sentences(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(r"(?s)\S.*?(?:[.!?](?=\s)|(?=\s*\Z))", text)]


def measure(texts: pa.Array) -> pa.Table:
    rows = [text or "" for text in texts.to_pylist()]
    return pa.table(
        {
            "language": pa.array(map(language, rows), pa.string()),
            "chars": pa.array(map(len, rows), pa.int32()),
            "words": pa.array(map(count_words, rows), pa.int32()),
        }
    )
