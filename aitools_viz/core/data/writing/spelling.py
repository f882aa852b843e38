"""A new cell, written like the others of its column."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data.cells import dates
from aitools_viz.core.data.cells.numerals import GROUPING, ascii_digits
from aitools_viz.core.data.notation import Notation

Item = TypeVar("Item")
_EXAMPLES = 2000
_DIGITS_WITHOUT_EXAMPLE = 6


class Spelled(NamedTuple):
    """`value` is what `text` says, after rounding. `model` is the row of a cell to take after, if there is one."""

    text: str
    value: Any
    model: int | None


@dataclass(frozen=True, eq=False)
class Speller:
    """`texts` are a column's cells as they are in the file, and `values` what was read from them."""

    texts: pd.Series
    values: pd.Series
    notation: Notation
    mark: str

    @cached_property
    def _examples(self) -> pd.DataFrame:
        """The distinct cells, the commonest first, each under the first row that has it."""
        cells = pd.DataFrame({"text": self.texts, "value": self.values.array})[self.values.notna().to_numpy()]
        cells["count"] = cells.groupby("text")["text"].transform("size")
        return cells.drop_duplicates("text").sort_values("count", ascending=False, kind="stable")

    @cached_property
    def _by_value(self) -> dict[Any, Spelled]:
        own = self._examples[::-1]
        return {v: Spelled(text, v, row) for row, text, v in zip(own.index, own["text"], own["value"], strict=True)}

    @cached_property
    def _texts(self) -> list[str]:
        return [ascii_digits(text).removeprefix("'") for text in self._examples["text"][:_EXAMPLES]]

    @cached_property
    def _number(self) -> Callable[[float], tuple[str, float]]:
        return number_writer(self._texts, self.notation.decimal or self.mark)

    @cached_property
    def _date(self) -> Callable[[pd.Timestamp], tuple[str, pd.Timestamp]]:
        return date_writer(self._texts, self.notation.order, self.notation.decimal or self.mark)

    def spell(self, value: Any) -> Spelled:
        if value in self._by_value:
            return self._by_value[value]
        if types.is_bool(value):
            first = self._texts[0] if self._texts else "TRUE"
            text = str(value).upper() if first.isupper() else str(value).lower() if first.islower() else str(value)
        elif isinstance(value, pd.Timestamp):
            text, value = self._date(value)
        elif isinstance(value, pd.Timedelta):
            text, value = _clock(value, self._texts)
        elif types.is_number(value):
            text, value = self._number(value)
        else:
            text = str(value)
            text = f"'{text}'" if self._texts and self._examples["text"].iloc[:20].str.fullmatch("'.+'").all() else text
        model = int(self._examples.index[0]) if self._texts else None
        return self._by_value.get(value, Spelled(text, value, model))


def _commonest(items: Iterable[Item], default: Item) -> Item:
    return next(iter(Counter(items).most_common(1)), (default, 0))[0]


def number_writer(texts: Sequence[str], mark: str) -> Callable[[float], tuple[str, float]]:
    """Writes numbers with the decimals, groups, signs and unit of these.

    >>> write = number_writer(["1.200,50 €", "3,00 €"], ",")
    >>> write(-12345.678)
    ('-12.345,68 €', -12345.68)
    """
    digits = rf"(?P<whole>\d(?:{GROUPING[mark]}?\d)*)?(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?"
    pattern = re.compile(rf"(?P<before>\D*?)(?=[{mark}]?\d){digits}(?P<after>.*)")
    found = [match.groupdict("") for text in texts if (match := pattern.fullmatch(text))]
    with_exponent = [own for own in found if own["exponent"]]
    is_scientific = 2 * len(with_exponent) > len(found)
    found = with_exponent if is_scientific else [own for own in found if not own["exponent"]]
    places = [len(own["fraction"]) for own in found]
    frames = [(own["before"], own["after"]) for own in found]
    negatives = [frame for frame in frames if re.search("[-−(]", frame[0]) or frame[1].startswith("-")]
    positive = _commonest((Counter(frames) - Counter(negatives)).elements(), None) or tuple(
        re.sub("[-−()]", "", part) for part in _commonest(frames, ("", ""))
    )
    negative = _commonest(negatives, ("-" + positive[0].replace("+", ""), positive[1]))
    long = (own["whole"] for own in found if len(own["whole"]) > 3)
    group = _commonest((re.sub(r"\d", "", whole)[:1] for whole in long), "")
    lacks_zero = _commonest((not own["whole"] for own in found if own["whole"] in ("", "0") and own["fraction"]), False)
    fewest, most = (min(places), int(np.quantile(places, 0.9, method="higher"))) if places else (0, None)

    def write(value: float) -> tuple[str, float]:
        if most is None:
            text = np.format_float_positional(
                value, _DIGITS_WITHOUT_EXAMPLE + len(str(int(value))) - 1, fractional=False
            )
        else:
            text = f"{value:.{most}{found[0]['exponent'][0] if is_scientific else 'f'}}"
        text = str(value) if types.is_integer(value) and not fewest and not is_scientific else text
        whole, fraction, exponent = re.fullmatch(r"-?(\d+)\.?(\d*)(.*)", text).groups()  # type: ignore[union-attr]
        fraction = fraction.rstrip("0").ljust(fewest, "0")
        whole = "" if lacks_zero and whole == "0" and fraction else f"{int(whole):,}".replace(",", group)
        before, after = negative if float(text) < 0 else positive
        number = int(text) if text.lstrip("-").isdigit() else float(text) + 0.0
        return f"{before}{whole}{mark * bool(fraction)}{fraction}{exponent}{after}", number

    return write


_MOMENT = re.compile(
    rf"(?:(?P<weekday>(?={dates.WEEKDAY})[A-Za-z]+)(?P<pause>\.?,? ))?"
    rf"(?P<a>\d++|[A-Za-z]++)(?P<a_th>{dates.ORDINAL})?(?P<ab>[-/. 年]*)"
    rf"(?P<b>\d++|[A-Za-z]++)(?P<b_th>{dates.ORDINAL})?(?P<bc>[-/., 月]*)(?P<c>\d+)(?P<end>日?)"
    r"(?:(?P<gap>T|,? )(?P<hour>\d+):\d\d(?P<second>:\d\d)?(?:\.(?P<fraction>\d+))?"
    r"(?P<space> ?)(?:(?P<half>[AaPp][Mm])|(?P<zone>Z|UTC|[-+][\d:]+))?)?"
)
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def date_writer(texts: Sequence[str], order: str, mark: str = ".") -> Callable[[pd.Timestamp], tuple[str, Any]]:
    """Writes moments in the commonest form among these, and no more finely.

    >>> date_writer(["1/31/24 1:05 PM", "12/1/24 11:00 AM"], "mdy")(pd.Timestamp("2024-03-09 00:07:40"))[0]
    '3/9/24 12:08 AM'
    """
    found = [own.groupdict("") for text in texts if re.fullmatch(dates.DATE, text) and (own := _MOMENT.fullmatch(text))]
    if texts and not found:
        return _numbered_date_writer(texts, mark)
    if not found:
        return lambda moment: (str(moment.round("s")).removesuffix(" 00:00:00"), moment.round("s"))

    def shape(own: dict[str, str]) -> tuple[Any, ...]:
        return own["ab"], own["bc"], len(own["a"]) == 4, own["a"].isdigit(), own["b"].isdigit(), bool(own["hour"])

    usual = _commonest(map(shape, found), ())
    alike = [own for own in found if shape(own) == usual]
    form = alike[0]
    if not form["a"].isdigit() or not form["b"].isdigit():
        order = "dmy" if form["a"].isdigit() else "mdy"
    order = "ymd" if re.fullmatch(r"\d{4}", form["a"]) else order or "dmy"
    is_padded = not any(len(own[key]) == 1 for own in alike for key in "abc")
    has_long_months = any(len(own[key].rstrip(".")) > 4 for own in alike for key in "ab" if not own[key].isdigit())
    decimals = min(len(form["fraction"]), 6)
    step = f"{10 ** (6 - decimals)}us" if form["second"] else "min" if form["hour"] else "D"

    def field(moment: pd.Timestamp, letter: str, example: str) -> str:
        if letter == "y":
            return f"{moment.year:04}"[-len(example) :]
        if example.isdigit():
            return f"{moment.day if letter == 'd' else moment.month:0{1 + is_padded}}"
        name = _MONTHS[moment.month - 1][: None if has_long_months else 3]
        return name.upper() if example.isupper() else name.lower() if example.islower() else name

    def write(moment: pd.Timestamp) -> tuple[str, pd.Timestamp]:
        local = moment = moment.round(step)
        if moment.tzinfo is not None and form["zone"][:1] in ("+", "-"):
            local = moment.tz_convert(pd.Timestamp(f"2000-01-01 00:00{form['zone']}").tzinfo)
        a, b, c = (field(local, letter, form[key]) for letter, key in zip(order, "abc", strict=True))
        th = "th" if local.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(local.day % 10, "th")
        text = f"{a}{th * bool(form['a_th'])}{form['ab']}{b}{th * bool(form['b_th'])}{form['bc']}{c}{form['end']}"
        if form["weekday"]:
            text = local.day_name()[: None if form["weekday"].lower().endswith("day") else 3] + form["pause"] + text
        if form["hour"]:
            hour = (local.hour - 1) % 12 + 1 if form["half"] else local.hour
            half = ("PM" if local.hour >= 12 else "AM") * bool(form["half"])
            text += f"{form['gap']}{hour:0{min(len(own['hour']) for own in alike)}}:{local.minute:02}"
            text += f":{local.second:02}" * bool(form["second"]) + f".{local.microsecond:06}"[: decimals + 1] * (
                decimals > 0
            )
            text += form["space"] + (half if form["half"].isupper() else half.lower()) + form["zone"]
        return text, moment

    return write


def _numbered_date_writer(texts: Sequence[str], mark: str) -> Callable[[pd.Timestamp], tuple[str, Any]]:
    """For a spreadsheet's count of days, and for 2024 or 20240131 in a column that the user made a date."""
    number = number_writer(texts, mark)

    def write(moment: pd.Timestamp) -> tuple[str, Any]:
        if re.fullmatch(r"\d{4}|\d{8}", texts[0]):
            return number(int(f"{moment:%Y%m%d}"[: len(texts[0])]))
        return number((moment.tz_localize(None) - dates.SERIAL_ZERO) / pd.Timedelta(days=1))

    return write


def _clock(duration: pd.Timedelta, texts: Sequence[str]) -> tuple[str, pd.Timedelta]:
    decimals = _commonest((len(text.partition(".")[2]) for text in texts), 0)
    duration = max(duration, pd.Timedelta(0)).round(f"{10 ** (6 - decimals)}us")
    days, hours, minutes, seconds = duration.components[:4]
    has_days = bool(days) and any("day" in text for text in texts)
    hours += 0 if has_days else 24 * days
    width = 1 if any(re.search(r"(^| )\d:", text) for text in texts) else 2
    fraction = f".{duration.microseconds:06}"[: decimals + 1] * (decimals > 0)
    return f"{days} days " * has_days + f"{hours:0{width}}:{minutes:02}:{seconds:02}{fraction}", duration
