"""What the text of one cell means: nothing, a number, a date or a word."""

import math
import re
import unicodedata

MISSING = {"", "na", "n/a", "n.a.", "<na>", "?", "nan", "null", "-", "--"}
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
FORMULA = re.compile(r"=.*[A-Z]\$?\d.*|=[\d\s.,()*/+^-]+")
WITH_UNIT = re.compile(r"([$€£]?) ?([+-]?[\d.,]*\d(?:[eE][+-]?\d+)?) ?([^\d\s.,+-]\D*)?")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-]\d\d:?\d\d)?"
DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d)?\d\d"
    rf"|\d\d?\.?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t]{_TIME})?",
    re.IGNORECASE,
)

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_TO_PYTHON = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014", "---", "\x00\u200b\ufeff")
_PROTECTED = re.compile(r"'\s*[=+@-]")


def clean(cell: str) -> str:
    """A cell without stray spaces, typographic forms, or the apostrophe that keeps a formula text."""
    if not (cell.isascii() and cell.isprintable()):
        # Full normalisation would also turn the power 10³ into the number 103.
        cell = "".join(
            letter if unicodedata.category(letter) == "No" else unicodedata.normalize("NFKC", letter)
            for letter in unicodedata.normalize("NFC", cell)
        ).translate(_TYPOGRAPHY)
    cell = " ".join(cell.split())
    return cell[1:].strip() if _PROTECTED.match(cell) else cell


def is_missing(text: str) -> bool:
    """Whether cleaned text stands for no value. ``Na`` is sodium, and ``none`` is a choice like any other."""
    return (text.lower() in MISSING and text != "Na") or bool(SPREADSHEET_ERROR.fullmatch(text))


def number(text: str, decimal: str) -> float:
    """The finite number that cleaned text spells with this decimal mark, or NaN."""
    if not _NUMBER[decimal].fullmatch(text):
        return math.nan
    value = float(text.translate(_TO_PYTHON[decimal]))
    return value if math.isfinite(value) else math.nan


def marks(text: str) -> str:
    """The decimal marks with which cleaned text is a number, a percentage included: both, one or none."""
    return "".join(mark for mark in ".," if _NUMBER[mark].fullmatch(text.removesuffix("%").rstrip()))
