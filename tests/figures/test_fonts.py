import warnings

import matplotlib
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

import aitools_viz as av

NAME = "花瓣长度"


@pytest.fixture
def chinese_font(tmp_path, monkeypatch):
    """A font with a triangle for each character of NAME, and no other."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for point in (900, 0), (450, 700):
        pen.lineTo(point)
    pen.closePath()
    glyphs, font = dict.fromkeys([".notdef", "sign"], pen.glyph()), FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, NAME), "sign"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Test Hei", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "hei.ttf")
    own = [entry for entry in font_manager.fontManager.ttflist if entry.name == "DejaVu Sans"]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    font_manager.fontManager.addfont(tmp_path / "hei.ttf")


@pytest.mark.parametrize("settings", [{"font.family": "Test Hei"}, {"font.sans-serif": ["DejaVu Sans", "Test Hei"]}])
def test_a_font_set_in_rcparams_draws_the_names(chinese_font, settings):
    tree = av.DecisionTree().fit(pd.DataFrame({NAME: [1.5, 2.5]}), [NAME[:2], NAME[2:]])
    subjects = tree, av.Distribution({NAME: [NAME[:2], NAME[2:]]}, [0.2, 0.8])
    for subject in subjects:
        with pytest.warns(UserWarning, match="missing from font"):
            av.plot(subject).draw_without_rendering()
        with matplotlib.rc_context(settings), warnings.catch_warnings(action="error"):
            av.plot(subject).draw_without_rendering()


@pytest.mark.parametrize("family", ["DejaVu Sans Mono", "DejaVu Serif"])
def test_a_wide_font_still_fits_its_box(family):
    name = "little_filling_list"
    with matplotlib.rc_context({"font.family": family}):
        figure = av.plot(av.DecisionTree().fit(pd.DataFrame({name: [1.5, 2.5]}), ["a", "b"]))
    figure.draw_without_rendering()
    (text,) = (text for text in figure.axes[0].texts if text.get_text() == name)
    corners = text.get_window_extent().corners()
    assert text.get_fontname() == family
    assert any(all(box.get_window_extent().contains(*own) for own in corners) for box in figure.axes[0].patches)
