"""Any text as LaTeX that prints it: no character becomes a command, and none stops pdfLaTeX."""

import re
import unicodedata
from functools import lru_cache

from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import listing

OTHER_LETTERS = (
    r"\providecommand\avletter[2]{\ifdefined\Umathcode\iffontchar\font`#1 #1\else[U+#2]\fi"
    r"\else\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi\fi\allowbreak}"
)
"""Defines what prints a letter that TeX has no command for: itself if the document can, and else its number."""

_MATH = {
    **{"−": "-", "∞": r"\infty", "▷": r"\triangleright", "≤": r"\leq", "≥": r"\geq", "⊥": r"\perp", "★": r"\star"},
    **{"≠": r"\neq", "∈": r"\in", "∉": r"\notin", "×": r"\times", "·": r"\cdot", "±": r"\pm", "≈": r"\approx"},
    **{"→": r"\rightarrow", "←": r"\leftarrow", "∅": r"\emptyset", "∩": r"\cap", "∪": r"\cup", "÷": r"\div"},
    **{"µ": r"\mu", "λ": r"\lambda", "Λ": r"\Lambda", "ς": r"\varsigma", "°": r"^\circ", "↓": r"\downarrow"},
    **{sign: "\\" + unicodedata.name(sign).split()[-1].lower() for sign in "αβγδεζηθικμνξπρστυφχψω"},
    **{sign: "\\" + unicodedata.name(sign).split()[-1].title() for sign in "ΓΔΘΞΠΣΥΦΨΩ"},
    **{sign: f"_{digit}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{sign: f"^{digit}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}
_COMMANDS = {
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar", "<": "textless"},
    **{">": "textgreater", "`": "textasciigrave", "–": "textendash", "—": "textemdash", "…": "dots"},
    **{"“": "textquotedblleft", "”": "textquotedblright", "‘": "textquoteleft", "’": "textquoteright"},
    **{"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i"},
    **{"€": "texteuro", "£": "pounds", "§": "S"},
}
_WRITTEN = (
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"${math}$" for sign, math in _MATH.items()}
    | {sign: rf"\{command}{{}}" for sign, command in _COMMANDS.items()}
    | {'"': r"\texttt{\char34}"}
)
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def latex_text(text: str) -> str:
    r"""A document with it needs `OTHER_LETTERS`.

    >>> print(latex_text(r"\input μ ≥ 5% é--"))
    \textbackslash{}input $\mu$ $\geq$ 5\% \'{e}-{}-
    """
    # Two dashes or quotes in a row would become one sign.
    return re.sub(r"([-'])(?=\1)", r"\1{}", "".join(map(_letter, unicodedata.normalize("NFC", text))))


def report_letters(document: str) -> None:
    if letters := dict.fromkeys(re.findall(r"\\avletter\{(.)\}\{", document)):
        notify(
            f"LaTeX's usual fonts may lack {listing(letters)}. Each is printed as its Unicode number, unless your "
            "document has a font for it, as it can with LuaLaTeX."
        )


@lru_cache(maxsize=4096)
def _letter(character: str) -> str:
    if character in _WRITTEN:
        return _WRITTEN[character]
    if unicodedata.category(character)[0] in "CZ":
        return " "
    if character.isascii():
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return rf"\{_ACCENTS[accents[0]]}{{{base}}}"
    return rf"\avletter{{{character}}}{{{ord(character):04X}}}"
