"""The columns of dates in one file: the order of day, month and year, and the century."""

import numpy as np
import pandas as pd

from aitools_viz.core.data.cells import dates
from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.notation import Notation
from aitools_viz.core.data.reading.hints import Converted, Hints, only
from aitools_viz.core.data.reading.options import Fix, advise
from aitools_viz.core.data.reading.sorting import Sorted, as_text, settle_strays

_ORDER_FIXES = {
    "dmy": Fix("Day first", {"day_first": True}),
    "mdy": Fix("Month first", {"day_first": False}),
    "ymd": Fix("Year first", {"year_first": True}),
}
_FIRST = {"dmy": "the day", "mdy": "the month", "ymd": "the year"}


class DateReader:
    """Every column is surveyed before any is converted, since one may show the order that another leaves open."""

    def __init__(self, hints: Hints) -> None:
        self.hints, self.options = hints, hints.options
        self._readings: dict[str, dict[str | None, pd.Series]] = {}
        self._proven_orders: set[str] = set()

    def survey(self, column: Column) -> None:
        self._readings[column.name] = found = dates.readings(column.labels.to_pandas(), self._orders())
        self._proven_orders.update(filter(None, found) if len(found) == 1 else ())

    def _orders(self) -> list[str]:
        day_first, year_first = self.options.day_first, self.options.year_first
        orders = ["dmy", "mdy"] if day_first is None else ["dmy" if day_first else "mdy"]
        return ["ymd", *orders] if year_first or (year_first is None and day_first is None) else orders

    def convert(self, own: Sorted) -> Converted | None:
        column, found, earlier = own.values, self._readings[own.values.name], self.hints.earlier(own.text)
        order, moments = next(iter(found.items()))
        notice = ""
        if moments.hasnans:
            is_expected = earlier.kind == "dates" and moments.notna().any()
            if not (
                notice := settle_strays(column, moments.isna().to_numpy(), "dates", is_expected, self.options) or ""
            ):
                return None
        if len(found) > 1:
            differs = np.any([(moments != other) & moments.notna() for other in found.values()], axis=0)
            order = self._settled_order(column, list(filter(None, found)), differs) if differs.any() else None
            if differs.any() and order is None:
                return None
            moments = found.get(order, moments)
        if notice:
            advise(notice, as_text(column, self.options))
        moments, last_year = self._with_centuries(column, moments)
        return column.spread(moments), Notation("dates", order=order or "", last_year=last_year)

    def _settled_order(self, column: Column, orders: list[str], differs: np.ndarray) -> str | None:
        if self.options.year_first and "ymd" in orders:
            return "ymd"
        proven, earlier = only(self._proven_orders), self.hints.earlier(column).order
        if earlier in orders and proven in ("", earlier):
            return earlier
        if proven in orders:
            order, reason = proven, "like the file's other dates"
        elif orders == ["dmy", "mdy"] and column.all_match(r"\d\d?\.\d\d?\..*"):
            order, reason = "dmy", "as is usual with dots"
        else:
            ways = " or ".join(_FIRST[order] for order in orders)
            message = f"Column {column.name!r} stays text, since {column.cite(differs)} may have {ways} first."
            advise(message, *(_ORDER_FIXES[order] for order in orders))
            return None
        message = f"Column {column.name!r} has {column.cite(differs)}, read with {_FIRST[order]} first, {reason}."
        advise(message, *(_ORDER_FIXES[other] for other in orders if other != order))
        return order

    def _with_centuries(self, column: Column, moments: pd.Series) -> tuple[pd.Series, int]:
        """25-Dec-55 is more often a birthday than a plan."""
        is_short = dates.has_short_year(column.labels.to_pandas()) & moments.notna().to_numpy()
        last_year = self.options.last_year or self.hints.earlier(column).last_year
        if not is_short.any():
            return moments, last_year
        now, years = pd.Timestamp.now().year, moments.dt.year
        is_doubtful = is_short & (years > now).to_numpy() & (not last_year)
        chosen = last_year or dates.usual_last_year(column.name, years[is_short])
        moments = moments.mask(is_short, dates.in_century(moments[is_short], chosen))
        if is_doubtful.any():
            fix = Fix("Read it as to come", {"last_year": 2068})
            advise(
                f"Column {column.name!r} has {column.cite(is_doubtful)}, whose year was read as "
                f"{moments[is_doubtful].iloc[0].year}.",
                fix if chosen == now else Fix("None is in the future", {"last_year": now}),
            )
        return moments, chosen if is_doubtful.any() else last_year
