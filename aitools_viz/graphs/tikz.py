"""A scene as a TikZ picture."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from aitools_viz.core.data.writing.latex import OTHER_LETTERS, latex_text, report_letters
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Point, Shape, Text
from aitools_viz.graphs.painting import Curve, Paint, painted
from aitools_viz.graphs.palette import GLYPHS, THEME, fixed
from aitools_viz.graphs.scene import Focus, Region, Scene

_POINTS_A_PIXEL, _LONGEST_SIDE = 0.65, 8000
"""TeX has no length above 16,383 points."""
_LINE = 20
_ANCHORS = {"start": "base west", "middle": "base", "end": "base east"}
_SIGNS = {
    "circle": "(0,0) circle (1)",
    "triangle": "(-1,-.9) -- (1,-.9) -- (0,1) -- cycle",
    "square": "(-.9,-.9) rectangle (.9,.9)",
    "diamond": "(-1,0) -- (0,1) -- (1,0) -- (0,-1) -- cycle",
    "inverted_triangle": "(-1,.9) -- (1,.9) -- (0,-1) -- cycle",
    "plus": "(-1,-.3) rectangle (1,.3) (-.3,-1) rectangle (.3,1)",
    "line": "(-1.4,-.2) rectangle (1.4,.2)",
    "dashed": "(-1.4,-.2) rectangle (-.3,.2) (.3,-.2) rectangle (1.4,.2)",
    "ring": "[even odd rule] (0,0) circle (1) (0,0) circle (.7)",
}
_DRAWN = {GLYPHS[name]: path for name, path in _SIGNS.items()}
"""The markers of a legend, which no font of plain LaTeX has."""
_DOCUMENT = r"""% Compile this file, or \input it into a document that has \usepackage{tikz}.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\afterpicture{}\else
  \documentclass{article}\usepackage[paperwidth=WIDTHpt,paperheight=HEIGHTpt,margin=1pt]{geometry}\usepackage{tikz}
  \ifdefined\Umathcode\else\usepackage[T1]{fontenc}\IfFileExists{t1phv.fd}{\def\sfdefault{phv}}{}\fi
  \pagestyle{empty}\def\afterpicture{\end{document}}\begin{document}\noindent\fi
\begingroup%
LETTERS%
% \avtext{size}{width}{text} shrinks a text that is wider than its place, and \avfit a picture wider than the line.
\def\avfit#1#2{\setbox0\hbox{#2}\ifdim\wd0>#1\resizebox{#1}{!}{\box0}\else\box0\fi}%
\def\avtext#1#2#3{\avfit{#2pt}{\sffamily\fontsize{10}{12}\selectfont\boldmath\scalebox{#1}{#3}}}%
\def\avsign#1{\tikz[x=.32em,y=.32em,baseline=-.33em]\fill#1;}%
"""


def to_tikz(scene: Scene, focus: Focus | None = None, caption: str = "") -> str:
    """A file that compiles on its own to a page of the picture's size, and that a document can `\\input`."""
    scene = _headed(scene, caption)
    left, top, right, bottom = scene.bounds
    scale = round(min(_POINTS_A_PIXEL, _LONGEST_SIDE / max(right - left, bottom - top)), 4)
    shapes = list(painted(scene, focus or Focus()))
    colors = sorted({color for _, paint in shapes for color in (paint.fill, paint.stroke)} - {"none"})
    sides = {"WIDTH": f"{scale * (right - left) + 4:.0f}", "HEIGHT": f"{scale * (bottom - top) + 4:.0f}"}
    head = re.sub("WIDTH|HEIGHT|LETTERS", lambda name: sides.get(name[0], OTHER_LETTERS), _DOCUMENT)
    lines = [
        *(rf"\definecolor{{{_color(own)}}}{{HTML}}{{{fixed(own)[1:].upper()}}}%" for own in colors),
        # A box, since the picture is too long to pass as an argument.
        rf"\setbox2\hbox{{\begin{{tikzpicture}}[x={scale}pt,y=-{scale}pt,inner sep=0,outer sep=0,line join=round]",
        rf"\useasboundingbox {_at((left, top))} rectangle {_at((right, bottom))};",
        *(_text(mark, paint, scale) if isinstance(mark, Text) else _path(mark, paint, scale) for mark, paint in shapes),
        r"\end{tikzpicture}}\leavevmode\avfit{\linewidth}{\box2}\endgroup\afterpicture",
    ]
    report_letters(document := head + "\n".join(filter(None, lines)) + "\n")
    return document


def _headed(scene: Scene, caption: str) -> Scene:
    """With the caption and the legend above it."""
    left, top, right, bottom = scene.bounds
    right = max(right, left + 320) if caption or scene.legend else right
    lines = textwrap.wrap(caption, int((right - left - 16) / 8))
    marks: list[Mark] = [Text(left + 8, _LINE * row, line, anchor="start") for row, line in enumerate(lines)]
    x, y = left + 8, _LINE * len(lines)
    for key in scene.legend:
        label = shorten(key.label, 260, among=[own.label for own in scene.legend])
        if x > left + 8 and x + text_width(label) + 26 > right:
            x, y = left + 8, y + _LINE
        marks += [Text(x + 7, y, GLYPHS[key.marker], color=key.color), Text(x + 18, y, label, anchor="start")]
        x += text_width(label) + 30
    if not marks:
        return scene
    height = max(mark.y for mark in marks if isinstance(mark, Text)) + _LINE
    heading = Region("heading", [mark.moved(0, top - height + _LINE / 2) for mark in marks])
    return replace(scene, bounds=(left, top - height, right, bottom), regions=[*scene.regions, heading])


def _text(mark: Text, paint: Paint, scale: float) -> str:
    if not mark.text.strip():
        return ""
    parts = re.split(f"([{''.join(_DRAWN)}])", mark.text)
    text = "".join(rf"\avsign{{{_DRAWN[part]}}}" if part in _DRAWN else latex_text(part) for part in parts)
    options = [f"anchor={_ANCHORS[mark.anchor]}", f"text={_color(paint.fill)}", *_opacity(paint)]
    # One size, scaled, so that no font is asked for in a size that it lacks.
    size, room = scale * mark.size / 10, scale * (text_width(mark.text, mark.size, mark.bold) + 4)
    written = rf"\avtext{{{size:.3f}}}{{{room:.1f}}}{{" + r"\bfseries " * mark.bold + text + "}"
    return rf"\node[{','.join(options)}] at {_at((mark.x, mark.y + 0.35 * mark.size))} {{{written}}};"


def _path(mark: Box | Shape | Curve, paint: Paint, scale: float) -> str:
    options = [f"fill={_color(paint.fill)}"] * (paint.fill != "none")
    options += [f"draw={_color(paint.stroke)},line width={scale * paint.thickness:.2f}pt"] * (paint.stroke != "none")
    options += [f"dash pattern=on {5 * scale:.2f}pt off {4 * scale:.2f}pt"] * paint.dashed
    if isinstance(mark, Box):
        radius = min(mark.radius, mark.width / 2, mark.height / 2)
        options += [f"rounded corners={scale * radius:.2f}pt"] * bool(radius > 0)
        path = f"{_at((mark.x, mark.y))} rectangle {_at((mark.x + mark.width, mark.y + mark.height))}"
    elif isinstance(mark, Curve) and len(mark.points) > 2:
        path = " ".join(_curves(mark.points))
    else:
        options += ["line cap=round"] * isinstance(mark, Shape)
        path = "\n  ".join(textwrap.wrap(" -- ".join(map(_at, mark.points)), 200, break_on_hyphens=False))
    return rf"\path[{','.join([*options, *_opacity(paint)])}] {path};"


def _curves(points: Sequence[Point]) -> Iterator[str]:
    yield _at(points[0])
    for first, second, end in zip(points[1::3], points[2::3], points[3::3], strict=True):
        yield f".. controls {_at(first)} and {_at(second)} .. {_at(end)}"


def _opacity(paint: Paint) -> list[str]:
    return [f"opacity={paint.opacity:.2f}"] * bool(paint.opacity < 1)


def _color(color: str) -> str:
    return f"av{color}" if color in THEME else f"av{color[1:]}"


def _at(point: Point) -> str:
    return f"({point[0]:.1f},{point[1]:.1f})"
