"""Numbers from the ways that people write them, and the codes that only look like numbers."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aitools_viz.core.data.cells import headings
from aitools_viz.core.data.cells.column import Column, matching

GROUPING = {".": "[, \u00a0\u202f'’]", ",": "[. \u00a0\u202f'’]"}
_INDIAN_GROUPS = r"[-+−]?[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}(?:\.[0-9]*)?"
NUMBER = {
    mark: rf"[-+−]?(?:(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    rf"|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+(?:[{mark}][0-9]*)?)" + f"|{_INDIAN_GROUPS}" * (mark == ".")
    for mark, grouping in GROUPING.items()
}
ANY_NUMBER = "|".join(NUMBER.values())
INFINITY = "[-+−]?(?:(?i:inf(?:inity)?)|∞)"
CURRENCY = r"(?:US|CA|AU|NZ|HK|[RAC])?\$|[€£¥₹₩₽₺₪₫₴₱฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|Rs\.?|kr\.?"
UNIT = (
    f"{CURRENCY}|[%‰℃℉円元]|°[CF]?|zł|Kč|[kmµμ]?g|[kcmµμn]?m[²³]?|[mdc]?[lL]|lbs?|oz|ft|mi|km/h|m/s|mph|"
    "m?s|sec|min|h|hrs?|yrs?|[kMG]?(?:Hz|Wh)|[kM]W|[kKMGT]B|kcal|kJ|[hkM]Pa|mmHg|bpm|dB|ppm"
)
"""The units that may stand against their number. After a space, any word may be one."""

_SPACE = "[ \u00a0\u202f]"
_AMOUNT = re.compile(
    rf"(\(?)([-+−]?)(?:({CURRENCY}){_SPACE}*)?({ANY_NUMBER})(-?)"
    rf"(?:{_SPACE}?({UNIT})|{_SPACE}((?:[^\W\d_]|°)(?:[^\W\d_]|[°/%.]){{0,11}}[23]?))?(\)?)"
)
_NIL = re.compile(rf"({CURRENCY}){_SPACE}*-|-{_SPACE}+({CURRENCY})")
"""How a spreadsheet's accounting format shows 0."""
OTHER_DIGITS = r".*[０-９٠-٩۰-۹०-९].*"
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 32, 0xFFE5: ord("¥"), 0x66B: ord(".")}
_FEW_CODES = 20


def ascii_digits(text: str) -> str:
    """Full-width and other digits as the usual ones.

    >>> ascii_digits("－１２．５"), ascii_digits("٤٢ m²")
    ('-12.5', '42 m²')
    """
    return re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.digit(digit[0])), text.translate(_TO_ASCII))


def split_amount(text: str) -> tuple[str, str | None]:
    """An amount's bare number and its unit. Any other text has None for a unit.

    >>> [split_amount(text) for text in ("($5.50)", "3 years", "7", "2nd")]
    [('-5.50', '$'), ('3', 'year'), ('7', ''), ('2nd', None)]
    """
    if (found := _AMOUNT.fullmatch(text)) is None:
        nil = _NIL.fullmatch(text)
        return ("0", nil[1] or nil[2]) if nil else (text, None)
    opening, sign, before, number, minus, unit, word, closing = found.groups("")
    if len(opening) != len(closing) or len(opening + sign + minus) + (number[0] in "-+−") > 1:
        return text, None
    return ("-" if opening or minus else sign) + number, before + unit + (word.removesuffix("s") if word[3:] else word)


def without_unit(column: Column) -> tuple[Column, str] | None:
    """The column's amounts as bare numbers, and their unit. None if they have several, or are rather labels."""
    numbers, units = zip(*map(split_amount, column.labels.to_pylist()), strict=True)
    bare, unit = replace(column, labels=pa.array(numbers, column.labels.type)), next(filter(None, units), "")
    if not unit:
        # Brackets or a last minus mark the negative ones among other numbers.
        return (bare if column.matches(ANY_NUMBER).any() else column), ""
    if len({own.lower() for own in set(units) if own}) > 1 or column.all_match("[0-9]*0s"):
        return None
    has_unit, is_amount = np.array([bool(own) for own in units]), np.array([own is not None for own in units])
    return (
        None if not re.fullmatch(UNIT, unit) and 2 * column.share(has_unit) < column.share(is_amount) else (bare, unit)
    )


def decimal_marks(column: Column) -> list[str]:
    """The marks with which every cell is a number."""
    return [mark for mark, pattern in NUMBER.items() if column.all_match(pattern)]


def plain(texts: pa.Array, mark: str) -> pa.Array:
    """Numbers as Python writes them."""
    if mark == "." and matching(texts, "-?[0-9.]+").all():
        return texts
    bare = pc.replace_substring_regex(texts, rf"{GROUPING[mark]}|^\+", "")
    return pc.replace_substring(pc.replace_substring(bare, "−", "-"), mark, ".")


def floats(texts: pa.Array, mark: str) -> np.ndarray:
    """Amounts without their units, and NaN for a text that is none with this decimal mark.

    >>> floats(pa.array(["1.234,5", "2 kg", "x"]), ",").tolist()
    [1234.5, 2.0, nan]
    """
    if (is_other := ~matching(texts, f"{NUMBER[mark]}|")).any():
        bare = [split_amount(text)[0] for text in texts.filter(is_other).to_pylist()]
        texts = pc.replace_with_mask(texts, pa.array(is_other), pa.array(bare, texts.type))
    numbers = pc.if_else(matching(texts, NUMBER[mark]), plain(texts, mark), None)
    return numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)


def has_code_digits(column: Column) -> bool:
    """Whether these whole numbers have leading zeros that matter, or are telephone numbers."""
    if not column.matches(r"0[0-9]+|\+[0-9]{8,}").any() or not column.all_match("[-+−]?[0-9]+"):
        return False
    return bool(column.matches("0[0-9]+").any() or column.share(column.matches(r"\+[0-9]{8,}")) > 0.9)


def code_like(column: Column, values: np.ndarray) -> np.ndarray:
    """The labels which show that a column holds codes: those that would overflow, or be taken for another label."""
    if np.isinf(values).any():
        return np.isinf(values)
    is_named = headings.speaks_of(column.name, headings.CODE)
    is_quantity = not is_named and headings.speaks_of(column.name, headings.QUANTITY)
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_repeat = counts[codes] > 1
    # Programs write an exponent with its sign.
    if (has_e := column.matches("[0-9]+E[0-9]+")).any() and not is_quantity and column.all_match("[0-9E]+"):
        is_odd = is_repeat | is_named | (values > 1e15) | column.matches("[0-9]{2,}E.*")
        return has_e & (is_odd | (len(set(pc.binary_length(column.labels).to_pylist())) == 1))
    if is_repeat.any() and (is_named or (len(column) <= _FEW_CODES and not is_quantity)):
        # 26 beside 26.0 is one number, but 40.1 beside 40.10 may be two sections of a list.
        padded = is_repeat & column.matches("[0-9]+[.][0-9]*[1-9]0+")
        return padded & np.isin(values, values[column.matches("[0-9]+[.][0-9]*[1-9]")])
    return np.zeros(len(column), bool)
