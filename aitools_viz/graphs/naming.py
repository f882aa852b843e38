"""How the variables and the sets of a compositional model are called and coloured, alike in every picture."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_uppercase

from aitools_viz.core.compositional.structure import Set, Sets, format_structure
from aitools_viz.core.data.schema import Schema
from aitools_viz.graphs.palette import class_color


def set_id(members: Set) -> str:
    return "set:" + ",".join(map(str, members))


@dataclass(frozen=True, eq=False)
class Naming:
    """What variables are called in structures: their own names if nearly all are short, and else letters."""

    schema: Schema
    meanings: Mapping[Hashable, str] = field(default_factory=dict)
    longest: int = 4
    """The most characters of a name that is short."""

    @cached_property
    def short(self) -> list[str]:
        names = [str(name) for name in self.schema.names]
        # Among names such as A1 and B2, letters would be taken for them. So a few long ones are cut instead.
        cut = [name[: self.longest].rstrip() if len(name) > self.longest else name for name in names]
        if sum(map(str.__ne__, names, cut)) <= len(names) // 10 and len(set(cut)) == len(names):
            return cut
        return [ascii_uppercase[j % 26] + (str(j // 26) if j >= 26 else "") for j in range(len(names))]

    def caption(self, position: int) -> str:
        """What a letter stands for. Empty where the letter is all that is known."""
        name = self.schema.names[position]
        return self.meanings.get(name, "" if str(name) == self.short[position] else str(name))

    def titles(self, positions: Collection[int]) -> dict[int, str]:
        """Each letter with what it stands for, where all of those are as short as a word. Else the letters alone."""
        captions = {j: self.caption(j) for j in positions}
        is_brief = len(captions) <= 12 and all(0 < len(own) <= 8 for own in captions.values())
        return {j: f"{self.short[j]}: {own}" if is_brief else self.short[j] for j, own in captions.items()}

    def structure(self, sets: Sequence[Set]) -> str:
        return format_structure(sets, self.short)

    def tooltip(self, members: Set) -> str:
        """A set, and what its first letters stand for."""
        letters = [f"{self.short[j]}: {self.caption(j)}" for j in members[:10] if self.caption(j)]
        return "\n".join([f"The set {self.structure([members])}", *letters])


def set_colors(sets: Sets) -> dict[Set, str]:
    """A set keeps its colour from step to step, unless another has taken it."""
    codes: dict[Set, int] = {}
    for members in sorted(sets):
        wish = sum((j + 1) ** 2 for j in members) + len(members)
        codes[members] = next((code % 9 for code in range(wish, wish + 9) if code % 9 not in codes.values()), wish % 9)
    return {members: class_color(code) for members, code in codes.items()}


def spelled_out(schema: Schema) -> Naming:
    """For tables that were written by hand, whose few names fit their headings."""
    return Naming(schema, longest=14 if len(schema) <= 8 else 4)
