"""A network's file as pyAgrum can take it: names and labels give way to stand-ins, and remarks go."""

import math
import re
from collections.abc import Iterable
from xml.etree import ElementTree

from aitools_viz.core.storage.archive import ModelFileError
from aitools_viz.core.storage.networks import stand_in

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_MASKED = re.compile("\0([0-9]+)\0")
_NUMBER = re.compile(r"\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


class UnsoundError(ValueError):
    """What is wrong with a file, as the end of a sentence."""


def only_discrete(what: str) -> ModelFileError:
    return ModelFileError(f"The file has {what}. Only a network of discrete chance variables can be opened.")


class Masks:
    """Gives each different word its stand-in, and notes what the file declares, so that its size can be checked."""

    def __init__(self) -> None:
        self.words: dict[str, str] = {}
        self.variables: list[tuple[str, list[str]]] = []
        """Each with its labels."""
        self.families: list[list[str]] = []
        """The variable of each table, and then its parents."""
        self._quoted: list[str] = []

    def bif(self, text: str) -> str:
        text = self._unquoted(text, r"//[^\n]*|/\*.*?(?:\*/|\Z)")
        text = re.sub(r"(?<=[{;])\s*property\s[^;]*;", _lines_of, text)
        if found := re.search(r"\bvariable\s([^{}]+)\{\s*type\s+(?!discrete)\w", text):
            raise only_discrete(f"{self._word(found[1])!r}, which is not discrete")

        def variable(found: re.Match[str]) -> str:
            self.variables.append((name := self._word(found[1]), labels := self._list(found[3])))
            return f"variable {self._join([name])} {{ type discrete [{found[2]}] {{ {self._join(labels)} }};"

        def probability(found: re.Match[str]) -> str:
            self.families.append(family := [name for part in found[1].split("|") for name in self._list(part)])
            rows = re.sub(r"\(([^;]*)\)", lambda row: f"({self._join(self._list(row[1]))})", found[2])
            return f"probability ({self._head(family, ', ')}) {{{rows}}}"

        declaration = r"\bvariable\s([^{}]+)\{\s*type\s+discrete\s*\[\s*(\d+)\s*\]\s*\{([^{}]*)\}\s*;"
        text = re.sub(declaration, lambda found: _on_its_lines(variable(found), found), text)
        table = r"\bprobability\s*\(([^{}]*)\)\s*\{([^{}]*)\}"
        text = re.sub(table, lambda found: _on_its_lines(probability(found), found), text)
        return "network model {}" + re.sub(r"\A(\s*)network\b[^{}]*\{[^{}]*\}", _lines_of, text)

    def net(self, text: str) -> str:
        text = self._unquoted(text, r"(?:%|//)[^\n]*")
        others = r"(?:\A|[{};])\s*(continuous\s+node|decision|utility|function|class|instance)\s+\w"
        if found := re.search(others, text):
            raise only_discrete(f"a {found[1]}")
        text = re.sub(r"(?<=[{;])\s*(?!(?:states|data)\b)\w+\s*=[^;]*;", _lines_of, text)

        def node(found: re.Match[str]) -> str:
            self.variables.append((name := self._word(found[1]), labels := self._list(found[2].replace(",", " "))))
            return f"node {self._join([name])} {{ states = ({self._join(labels, ' ')}); }}"

        def potential(found: re.Match[str]) -> str:
            self.families.append(family := self._list(found[1].replace("|", " ")))
            return f"potential ({self._head(family, ' ')})"

        declaration = r"\b(?:discrete\s+)?node\s+([^\s{}]+)\s*\{\s*states\s*=\s*\(([^;]*)\)\s*;\s*\}"
        text = re.sub(declaration, lambda found: _on_its_lines(node(found), found), text)
        text = re.sub(r"\bpotential\s*\(([^(){}]*)\)", lambda found: _on_its_lines(potential(found), found), text)
        return "net { name = model; }" + re.sub(r"\A\s*net\s*\{\s*\}", _lines_of, text)

    def bifxml(self, content: bytes) -> str:
        """Only what a network needs goes on, and only sound numbers: at any other, pyAgrum reads on for ever."""
        root, parts = ElementTree.fromstring(content.lstrip()), []

        def texts(parent: ElementTree.Element, *tags: str) -> list[str]:
            return [(own.text or "").strip() for own in parent if own.tag in tags]

        def tagged(tag: str, words: list[str]) -> str:
            return "".join(f"<{tag}>{self._join([word])}</{tag}>" for word in words)

        # VALUE and PROBABILITY are the tags of versions before 0.3.
        for own in root.iter("VARIABLE"):
            self.variables.append((name := "".join(texts(own, "NAME")), labels := texts(own, "OUTCOME", "VALUE")))
            if (kind := own.get("TYPE", "nature")) != "nature":
                raise only_discrete(f"the {kind} node {name!r}")
            parts.append(f'<VARIABLE TYPE="nature">{tagged("NAME", [name])}{tagged("OUTCOME", labels)}</VARIABLE>')
        sizes = {name: len(labels) for name, labels in self.variables}
        for own in (*root.iter("DEFINITION"), *root.iter("PROBABILITY")):
            self.families.append(family := ["".join(texts(own, "FOR")), *texts(own, "GIVEN")])
            numbers = " ".join(texts(own, "TABLE")).split()
            if wrong := [text for text in numbers if not _NUMBER.fullmatch(text) or float(text) > 2]:
                raise UnsoundError(f"the table of {family[0]!r} holds {wrong[0][:30]!r}, which is no probability")
            if (needed := math.prod(sizes.get(name, 0) for name in family)) not in (0, len(numbers)):
                raise UnsoundError(f"the table of {family[0]!r} needs {needed:,} numbers, and has {len(numbers):,}")
            table = " ".join(repr(value) if value > 1e-300 else "0" for value in map(float, numbers))
            parents = tagged("FOR", family[:1]) + tagged("GIVEN", family[1:])
            parts.append(f"<DEFINITION>{parents}<TABLE>{table}</TABLE></DEFINITION>")
        return f'<BIF VERSION="0.3"><NETWORK><NAME>model</NAME>{"".join(parts)}</NETWORK></BIF>'

    def _unquoted(self, text: str, comment: str) -> str:
        """Without its comments, and with each string set aside under a number, since it may hold any sign."""

        def aside(found: re.Match[str]) -> str:
            if not found[1]:
                return " " + _lines_of(found)
            self._quoted.append(re.sub(r'\\(["\\])', r"\1", found[1][1:-1]))
            return f" \0{len(self._quoted) - 1}\0 " + _lines_of(found)

        return re.sub(f"({_QUOTED})|{comment}", aside, text.replace("\0", ""), flags=re.DOTALL)

    def _word(self, text: str) -> str:
        return _MASKED.sub(lambda found: self._quoted[int(found[1])], text.strip())

    def _list(self, text: str) -> list[str]:
        """Words between commas, which may then hold spaces, or else between spaces."""
        if self._word(text) in self.words:
            return [self._word(text)]
        return [self._word(part) for part in text.split("," if "," in text else None) if part.strip()]

    def _head(self, family: list[str], between: str) -> str:
        return self._join(family[:1]) + f" | {self._join(family[1:], between)}" * (len(family) > 1)

    def _join(self, words: Iterable[str], between: str = ", ") -> str:
        return between.join(self.words.setdefault(word, stand_in(len(self.words))) for word in words)


def _lines_of(found: re.Match[str]) -> str:
    """What is left of a part that goes, so that an error still names the right line."""
    return "\n" * found[0].count("\n")


def _on_its_lines(text: str, found: re.Match[str]) -> str:
    return text + "\n" * (found[0].count("\n") - text.count("\n"))
