"""Numbers and lists as they appear in messages and on screen."""

import math
from collections.abc import Iterable, Mapping


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Quote the first few items.

    >>> listing(["a", 2, "c"], limit=2)
    "'a', 2 and 1 more"
    """
    everything = list(items)
    shown = ", ".join(repr(item) for item in everything[:limit])
    return shown if len(everything) <= limit else f"{shown} and {len(everything) - limit:,} more"


def keywords(options: Mapping[str, object]) -> str:
    """Options as the arguments of a call.

    >>> keywords({"decimal": ",", "skip_rows": 2})
    "decimal=',', skip_rows=2"
    """
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def time_text(value: object) -> str:
    """A moment without the time of midnight, or a duration without its 0 days.

    >>> time_text("2024-01-31 00:00:00"), time_text("0 days 01:28:05"), time_text("0 days 00:00:00")
    ('2024-01-31', '01:28:05', '00:00:00')
    """
    return str(value).removeprefix("0 days ").removesuffix(" 00:00:00")


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "leaf", "leaves")
    ('1 row', '1,200 leaves')
    """
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def rounded(value: float, digits: int = 3) -> str:
    """A number with about `digits` significant digits, and an exponent only where it would be long without.

    >>> rounded(0.123456), rounded(4207.3), rounded(1.5e-9), rounded(-math.inf), rounded(0.9973, 2)
    ('0.123', '4207', '1.5e-09', '−∞', '0.997')
    """
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if 1e-9 < 1 - value < 10**-digits:  # a share that is not quite all
        digits = math.ceil(-math.log10(1 - value))
    text = f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"
    return "−" + text[1:] if text.startswith("-") else text


def stated(value: float, digits: int = 3) -> str:
    """A number that someone may have typed, in full. Any other is `rounded`.

    >>> stated(0.0625), stated(1 - 0.9), stated(172.25), stated(2 / 3)
    ('0.0625', '0.1', '172.25', '0.667')
    """
    is_short = math.isclose(float(f"{value:.5g}"), value, rel_tol=1e-12)
    return rounded(value, max(digits, 5) if is_short else digits)


def from_log(log_value: float, digits: int = 3) -> str:
    """A number from its log, also where a float could not hold it.

    >>> from_log(-1000), from_log(-math.inf)
    ('5.08e-435', '0')
    """
    if abs(log_value) < 700 or math.isinf(log_value):
        return rounded(math.exp(log_value), digits)
    exponent, rest = divmod(log_value / math.log(10), 1)
    return f"{10**rest:.{digits}g}e{exponent:+.0f}"


def bytes_text(size: float) -> str:
    """
    >>> bytes_text(2_340_000_000), bytes_text(87_000_000), bytes_text(4e13)
    ('2.3 GB', '87 MB', '40,000 GB')
    """
    amount, unit = (size / 1e9, "GB") if size >= 1e9 else (size / 1e6, "MB")
    return f"{amount:,.{int(amount < 10)}f} {unit}"
