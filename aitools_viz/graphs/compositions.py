"""p ▷ q as linked tables that read like the formula, with the arithmetic of one cell under them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from aitools_viz.core.compositional.factors import Factor
from aitools_viz.core.compositional.structure import format_names
from aitools_viz.core.compositional.working import Working
from aitools_viz.core.wording import rounded
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Text
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.scene import Focus, Node, Region, Scene

_ROW, _GAP, _SIGN, _SIZE, _LINE = 24, 6, 34, 15, 17
_P, _Q = class_color(0), class_color(5)
_LINKS = {"<": " ", "≥": " ", "[": " in "}
"""What stands between a name and the label of a bin."""
_SIGNS = {"divisor": "÷", "result": "=", "other": "≠"}
_WIDEST_LINE, _TALLEST_BAND = 900, 290
_MOST_TERMS = 6
_SHORT_NAME = 4
_FEW_COLUMNS = 3


class Cell(NamedTuple):
    """`table` is "p", "q", "divisor", "result", or "other" for p ▷ q beside q ▷ p."""

    table: str
    group: int
    row: int
    column: int

    @property
    def id(self) -> str:
        return ":".join(map(str, self))


class Term(NamedTuple):
    """A part of a cell's arithmetic: a number under what it stands for, or a sign."""

    name: str
    value: str
    color: str = "ink"


@dataclass
class CompositionTables:
    """All tables have the same rows, also when the operands are `swapped`, so that one sees what that changes.

    With `is_alone` there is only p. With `is_blank` all that is worked out is left to fill in.
    """

    working: Working
    naming: Naming
    swapped: bool = False
    is_alone: bool = False
    is_blank: bool = False
    values: dict[str, np.ndarray] = field(init=False)

    def __post_init__(self) -> None:
        own, swapped = self.working, self.swapped and not self.is_alone
        self.values = {"q": own.q, "p": own.p} if swapped else {"p": own.p, "q": own.q}
        self.values |= {"divisor": own.divisor(swapped), "result": own.result(swapped)}
        if swapped and not own.is_consistent and not self.is_blank:
            self.values["other"] = own.result()
        if self.is_alone:
            self.values = {"p": own.p}
        in_sight = own.groups.variables + own.rows.variables + own.columns.variables
        self._has_long_names = any(len(self.naming.short[j]) > _SHORT_NAME for j in in_sight)
        self.left, self.right = "qp" if swapped else "pq"
        self.cells = {
            cell.id: cell
            for table, own in self.values.items()
            for at in np.ndindex(own.shape)
            for cell in [Cell(table, *at)]
        }

    def chosen(self, cell_id: str = "") -> Cell:
        """That cell, or else the most telling: an undefined one, one that the order changes most, or the likeliest."""
        if cell_id in self.cells:
            return self.cells[cell_id]
        table = "p" if self.is_alone else "result"
        telling = self.values[table]
        if not self.working.is_consistent:
            telling = np.abs(telling - np.nan_to_num(self.working.result(not self.swapped)))
        return Cell(table, *map(int, np.unravel_index(np.nan_to_num(telling, nan=2).argmax(), telling.shape)))

    def value(self, cell: Cell) -> float:
        return float(self.values[cell.table][cell[1:]])

    def linked(self, cell: Cell) -> list[Cell]:
        """The cells that enter its arithmetic, in their order there."""
        _, group, row, column = cell
        operands = {"p": Cell("p", group, row, 0), "q": Cell("q", group, 0, column)}
        if self.is_alone:
            return []
        if cell.table == "result":
            return [operands[self.left], operands[self.right], Cell("divisor", group, 0, 0)]
        if cell.table == "other":
            return list(operands.values())
        if cell.table == self.right:
            return [Cell("divisor", group, 0, 0)]
        table = self.right if cell.table == "divisor" else "result"
        parts = [own for own in self.cells.values() if own.table == table and own.group == group]
        return [own for own in parts if {"p": own.row == row, "q": own.column == column}.get(cell.table, True)]

    def arithmetic(self, cell: Cell) -> list[Term]:
        """The left side is a sum of results, since ▷ keeps it. The right side is divided by its own sum."""
        own, terms, value = self._term(cell), [self._term(other) for other in self.linked(cell)], self.value(cell)
        if self.is_alone:
            return [own]
        if cell.table == "other":
            where = self._where(self.working.groups, cell.group, self._has_long_names)
            terms.append(Term(f"q({', '.join(where)})", _number(self.working.q_shared[cell.group].item()), _Q))
        if cell.table in ("result", "other"):
            return [terms[0], Term("", "×"), terms[1], Term("", "÷"), terms[2], Term("", "="), own]
        if cell.table == self.right:
            divisor = self.value(self.linked(cell)[0])
            share = Term("the conditional", _number(value / divisor if divisor else np.nan))
            return [own, Term("", "÷"), terms[0], Term("", "="), share]
        parts = [self.value(other) for other in self.linked(cell)]
        if np.isnan(parts).any():
            return [own, Term("", "→"), Term("it cannot be shared out", "undefined", "bad")]
        terms = [term._replace(name="") for term in terms[:_MOST_TERMS]]
        if value - sum(parts[:_MOST_TERMS]) > 1e-12:
            terms.append(Term("the rest", _number(value - sum(parts[:_MOST_TERMS])), "muted"))
        return [terms[0], *(part for term in terms[1:] for part in (Term("", "+"), term)), Term("", "="), own]

    def shared_cell(self, cell: Cell) -> str:
        """Such as "A = yes, C = no"."""
        return ", ".join(self._where(self.working.groups, cell.group))

    def focus(self, cell: Cell) -> Focus:
        faulty = [own.id for own in self.cells.values() if self._is_faulty(own)]
        return Focus(cell.id, {other.id: 1.0 for other in self.linked(cell)}, faulty=faulty)

    def scene(self, chosen: Cell, key: str = "") -> Scene:
        own = self.working
        self._height = len(own.rows.values) * _ROW
        self._bottom = len(own.groups.values) * (self._height + _GAP) - _GAP
        # Where room is short, the names stand once over their labels, and not in every heading.
        self._has_bare_heads = self._has_long_names or len(own.columns.values) > _FEW_COLUMNS
        self._top = -_LINE * max(len(own.columns.variables) + self._has_bare_heads, 1) - 6
        in_play = set() if self.is_blank else {chosen, *self.linked(chosen)}
        tables, down = list(self.values), 0.0
        nodes, marks, left = self._band(tables, in_play)
        if left > _WIDEST_LINE and self._bottom < _TALLEST_BAND and not self.is_alone:
            # Like a long formula, it breaks before the equals sign.
            (nodes, marks, left), lower = self._band(tables[:3], in_play), self._band(tables[3:], in_play)
            down, left = self._bottom - self._top + 42, max(left, lower[2])
            nodes += [replace(node, y=node.y + down) for node in lower[0]]
            marks += [replace(mark, y=mark.y + down) for mark in lower[1]]
        terms = [] if self.is_blank else self.arithmetic(chosen)
        widths = [max(text_width(term.name, 13), text_width(term.value, 20, True)) + 12 for term in terms]
        room, top = max(left, sum(widths) + 16), self._bottom + down + 12
        start = (left - room) / 2
        marks += [Box(start, top, room, 52, "panel", radius=7)] * bool(terms)
        for term, width, end in zip(terms, widths, np.cumsum(widths) + (left - sum(widths)) / 2, strict=True):
            marks += [Text(end - width / 2, top + 14, term.name, 13, "muted")] if term.name else []
            marks.append(Text(end - width / 2, top + 35, term.value, 20, term.color, term.value not in "×÷=+→"))
        top += 52 * bool(terms)
        for line in self._notes():
            marks.append(Text(left / 2, (top := top + 18) - 4, shorten(line, room, 13), 13, "muted"))
        return Scene(nodes, [], (start - 18, self._top - 34, start + room + 10, top + 10), key, [Region("text", marks)])

    def _band(self, tables: list[str], in_play: set[Cell]) -> tuple[list[Node], list[Box | Text], float]:
        """Tables side by side after the rows' labels, and their right edge."""
        nodes: list[Node] = []
        marks, left = self._row_labels()
        for table in tables:
            if sign := "" if table == self.left else _SIGNS.get(table, "×"):
                marks.append(Text(left + _SIGN / 2, self._top - 14, sign, 22, "muted"))
            left = self._table(table, left + (_SIGN if sign else 8), in_play, nodes, marks)
        return nodes, marks, left

    def _notes(self) -> list[str]:
        hidden = self.working.summed_out
        names = format_names(hidden, self.naming.short) if len(hidden) <= 6 else f"{len(hidden):,} more variables"
        summed = [f"For room, p and the result are summed over {names}."] * bool(hidden)
        return summed + ["Only the likeliest cells are shown."] * self.working.is_abridged

    def _row_labels(self) -> tuple[list[Box | Text], float]:
        """The shared variables come first, on a band that runs through all the tables."""
        own, left = self.working, 0.0
        marks: list[Box | Text] = []
        for cells in own.groups, own.rows:
            for j, codes in zip(cells.variables, cells.cells.T, strict=True):
                name, labels = self.naming.short[j], [self._label(j, code) for code in codes]
                width = max(text_width(text, _SIZE, True) for text in [name, *labels]) + 14
                marks.append(Text(left + width / 2, -_LINE / 2 - 3, name, _SIZE, bold=True))
                for group in range(len(own.groups.values)):
                    top, x = group * (self._height + _GAP), left + width / 2
                    if cells is own.groups:
                        marks.append(Box(left, top, width, self._height, "panel"))
                        marks.append(Text(x, top + self._height / 2, labels[group], _SIZE, bold=True))
                    else:
                        marks += [Text(x, top + (row + 0.5) * _ROW, text, _SIZE) for row, text in enumerate(labels)]
                left += width
            if cells is own.groups and left and not self.is_alone:
                marks.append(Text(left, self._top - 14, "shared", 13, "muted", anchor="end"))
        return marks, left

    def _table(self, table: str, left: float, in_play: set[Cell], nodes: list[Node], marks: list[Box | Text]) -> float:
        """Add one table, and give its right edge."""
        values, color, title = self.values[table], self._color(table), self._title(table)
        _, rows, columns = values.shape
        has_heads = table not in ("p", "divisor")
        new = self.working.columns
        heads = [self._where(new, column, self._has_bare_heads) if has_heads else [] for column in range(columns)]
        over = format_names(new.variables, self.naming.short) if has_heads and self._has_bare_heads else ""
        widths = [text_width(_number(value), _SIZE, bool(np.isnan(value))) + 12 for value in values.flat]
        width = max(54, *widths, *(text_width(line) + 6 for head in heads for line in head))
        width = max(width, text_width(title, 17, True) / columns, text_width(over, _SIZE, True) / columns)
        right, height = left + columns * width, self._height / rows
        marks.append(Text((left + right) / 2, self._top - 14, title, 17, color, True))
        marks.append(Box(left, self._top - 2, right - left, 2, color))
        marks += [Text((left + right) / 2, self._top + 3 + _LINE / 2, over, _SIZE, bold=True)] * bool(over)
        for column, head in enumerate(heads):
            x = left + (column + 0.5) * width
            marks += [Text(x, (i + 0.5 - len(head)) * _LINE - 3, line, 14) for i, line in enumerate(head)]
        most = np.nan_to_num(values).max() or 1
        for cell in (own for own in self.cells.values() if own.table == table):
            value, is_lit = self.value(cell), cell in in_play
            is_open = self.is_blank and table not in ("p", "q")
            is_bad = self._is_faulty(cell) and not is_open
            shade = 0.16 if is_bad else 0.3 * value / most
            ink = "bad" if is_bad else "ink" if value else "muted"
            inside: list[Box | Text] = [
                Box(1 - width / 2, 1 - height / 2, width - 2, height - 2, "bad" if is_bad else color, opacity=shade),
                Text(0, 0, _number(value), _SIZE, ink, bool(is_lit or is_bad)),
            ]
            x, y = left + (cell.column + 0.5) * width, cell.group * (self._height + _GAP) + (cell.row + 0.5) * height
            stroke = "bad" if is_bad else "accent" if is_lit else "line" if is_open else "rule"
            tip = f"{self._term(cell).name} = {_number(value)}"
            nodes.append(
                Node(cell.id, width - 2, height - 2, [] if is_open else inside, tip, 3, stroke=stroke, x=x, y=y)
            )
        return right

    def _is_faulty(self, cell: Cell) -> bool:
        """An undefined cell, or the 0 that it would be divided by."""
        values = self.values["result"][cell.group] if cell.table == "divisor" else self.value(cell)
        return bool(np.isnan(values).any())

    def _color(self, table: str) -> str:
        return {"p": _P, "q": _Q, "result": "accent", "other": "muted"}[self.right if table == "divisor" else table]

    def _title(self, table: str) -> str:
        if table in ("result", "other"):
            return f"{self.left} ▷ {self.right}" if table == "result" else "p ▷ q"
        if self._has_long_names:
            return f"{self.right}(shared)" if table == "divisor" else table
        variables = [j for cells, _ in self._parts(Cell(table, 0, 0, 0)) for j in cells.variables]
        names = shorten(format_names(variables, self.naming.short), 170, 17, True)
        return f"{self.right if table == 'divisor' else table}({names or '∅'})"

    def _parts(self, cell: Cell) -> Sequence[tuple[Factor, int]]:
        own = self.working
        group, row, column = (own.groups, cell.group), (own.rows, cell.row), (own.columns, cell.column)
        return {"p": [group, row], "q": [group, column], "divisor": [group]}.get(cell.table, [group, row, column])

    def _term(self, cell: Cell) -> Term:
        where = (
            ", ".join(text for part in self._parts(cell) for text in self._where(*part, self._has_long_names)) or "∅"
        )
        name = {"divisor": self.right, "p": "p", "q": "q"}.get(cell.table) or f"({self._title(cell.table)})"
        value = self.value(cell)
        color = "bad" if np.isnan(value) else self._color(cell.table)
        return Term(f"{name}({shorten(where, 230, 13)})", _number(value), color)

    def _where(self, cells: Factor, index: int, is_bare: bool = False) -> list[str]:
        codes = zip(cells.variables, cells.cells[index], strict=True)
        labels = [(self.naming.short[j], self._label(j, code)) for j, code in codes]
        return [label if is_bare else name + _LINKS.get(label[:1], "=") + label for name, label in labels]

    def _label(self, position: int, code: int) -> str:
        variable = self.naming.schema[position]
        if code == variable.size:
            return "missing"
        return shorten(variable.text(code), 96, _SIZE, among=map(variable.text, range(variable.size)))


def _number(value: float) -> str:
    return "undefined" if np.isnan(value) else rounded(value, 3 if value >= 1e-3 else 2)
