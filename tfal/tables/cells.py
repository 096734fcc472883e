"""What the text of one cell means: nothing, a number, a quantity, a date or a word."""

import math
import re
import unicodedata

MISSING = {"", "na", "n/a", "n.a.", "<na>", "?", "nan", "null", "-", "--"}
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
FORMULA = re.compile(r"=.*[A-Z]\$?\d.*|=[\d\s.,()*/+^-]+")
PLACEHOLDER = re.compile(r"tb[acd]|to ?do|pending|planned|running|failed|not \w+ed|[._?x]{2,}|\.", re.IGNORECASE)
DURATION = re.compile(r"(?:(\d{1,9}) days?,? )?(\d{1,9}):([0-5]\d)(?::([0-5]\d)([.,]\d+)?)?")

_WITH_UNIT = re.compile(r"([$€£]?) ?([+-]?(?:\d[\d '’]*)?[\d.,]{0,30}\d(?:[eE][+-]?\d+)?) ?([^\d\s.,:+-].*)?")
_PLUS_MINUS = re.compile(r" ?(?:±|\+/?-) ?")
_LEADING_NUMBER = re.compile(r"[~≈]? ?[$€£]? ?[+-]?[.,]?\d")
# The digits in 2-propanol, 64-17-5, 2024-001, 7_b and 3f2a9c1e are part of a name.
_NAME_WITH_DIGITS = re.compile(r"[\d,']+[a-z]?-[a-z(\[]|\d+(-\d+-|-0\d|_)|(?=\d*[a-f])[\da-f]{8}", re.IGNORECASE)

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
# Letter case tells Co from CO and Aa from AA, and in a SMILES string an aromatic ring from a saturated one.
_CASE_MATTERS = re.compile(
    r"(?!(?i:no|ok|on|up)$)[A-Za-z]{2}|(?=.*(\d).*\1)(Cl|Br|\[[^]]*]|[BCNOPSFIbcnops\d()=#/\\.%-])+"
)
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


def begins_with_number(text: str) -> bool:
    return bool(_LEADING_NUMBER.match(text)) and not _NAME_WITH_DIGITS.match(text)


def quantity(text: str) -> tuple[str, str]:
    """The number and the unit in cleaned text such as 55%, 12.3 ± 0.4 m2/g or 1:30:00; or two empty texts."""
    if match := DURATION.fullmatch(text):
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups()[:4])
        minutes += (days * 24 + hours) * 60
        return (f"{minutes * 60 + seconds}{match[5] or ''}", "s") if match[4] else (str(minutes), "min")
    parts = [_WITH_UNIT.fullmatch(part) for part in _PLUS_MINUS.split(text, maxsplit=1)] if len(text) < 100 else [None]
    value, spread = parts[0], parts[-1]
    if not (value and spread):
        return "", ""
    return value[2], value[1] + (value[3] or spread[3] or "")


def marks(text: str) -> str:
    """The decimal marks with which cleaned text is a number, a percentage included: both, one or none."""
    return "".join(mark for mark in ".," if _NUMBER[mark].fullmatch(text.removesuffix("%").rstrip()))


def level_key(text: str) -> str | float:
    """What two spellings of one level share: its number, or its letters without their case and a final full stop."""
    for mark in ".,":
        if not math.isnan(value := number(text, mark)):
            return value
    text = text.removesuffix(".") or text
    return text if _CASE_MATTERS.fullmatch(text) else text.casefold()
