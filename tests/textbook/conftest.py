from pathlib import Path

import matplotlib
import pytest
from matplotlib import font_manager

from rosenblatt.io import pictures as fonts


@pytest.fixture
def cjk_font():
    if not any("CJK" in file for file in font_manager.findSystemFonts()):
        pytest.skip("needs a CJK font, such as Debian's fonts-noto-cjk")


@pytest.fixture
def stale_font_list(monkeypatch):
    """Matplotlib's list as it was made on a machine with only Matplotlib's own fonts."""
    manager, own = font_manager.fontManager, matplotlib.get_data_path()
    kept = [font for font in manager.ttflist if Path(font.fname).is_relative_to(own)]
    monkeypatch.setattr(manager, "ttflist", kept)
    fonts._add_new_fonts.cache_clear()
    yield
    fonts._add_new_fonts.cache_clear()


@pytest.fixture
def no_cjk_font(stale_font_list, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)


@pytest.fixture
def open_page(browser):
    """Open a file offline. It may raise no error and ask for no other file."""
    contexts, faults = [], []

    def call(path, phone=False):
        device = {"viewport": {"width": 390, "height": 844}, "has_touch": True} if phone else {}
        contexts.append(browser.new_context(offline=True, reduced_motion="reduce", **device))
        page, address = contexts[-1].new_page(), Path(path).resolve().as_uri()
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield call
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def show(cli, open_page):
    def call(flags, data="", phone=False):
        done = cli("trace", *flags.split(), "--html", "page.html", stdin=data.encode())
        assert done.code == 0, done.err
        return open_page("page.html", phone)

    return call
