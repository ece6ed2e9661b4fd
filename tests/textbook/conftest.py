from itertools import count
from pathlib import Path

import matplotlib
import pytest
from matplotlib import font_manager

from rosenblatt.cli.main import run
from rosenblatt.io import pictures as fonts

DESKTOP = {"width": 1280, "height": 720}
PHONE = {"width": 390, "height": 844}
VISITS = count()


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


@pytest.fixture(scope="module")
def tab(browser):
    """Gives the one tab of a desktop or of a phone. A new one for each test would take longer."""
    tabs = {}

    def call(phone):
        if phone not in tabs:
            device = {"viewport": PHONE, "has_touch": True} if phone else {"viewport": DESKTOP}
            tabs[phone] = browser.new_page(offline=True, reduced_motion="reduce", **device)
        page = tabs[phone]
        page.set_viewport_size(PHONE if phone else DESKTOP)
        page.emulate_media(color_scheme="light")
        return page

    yield call
    for page in tabs.values():
        page.close()


@pytest.fixture
def open_page(tab):
    """Open a file offline. It may raise no error and ask for no other file."""
    faults = []
    addresses = set()
    pages = set()
    listeners = {
        "pageerror": lambda fault: faults.append(fault),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url in addresses or faults.append(request.url),
    }

    def call(path, phone=False):
        page = tab(phone)
        if page not in pages:
            pages.add(page)
            for event, listener in listeners.items():
                page.on(event, listener)
        # With an address of its own, the page does not start where the last test scrolled to.
        address = f"{Path(path).resolve().as_uri()}?{next(VISITS)}"
        addresses.add(address)
        page.goto(address)
        return page

    yield call
    for page in pages:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="session")
def playground_files(tmp_path_factory):
    """The playground in each language, as the command writes it."""
    folder = tmp_path_factory.mktemp("playground")
    files = {lang: folder / f"{lang}.html" for lang in ("en", "zh")}
    for lang, path in files.items():
        assert run(["playground", "--lang", lang, "-o", str(path)]) == 0
    return files


@pytest.fixture
def playground(playground_files, open_page):
    def call(phone=False, lang="en"):
        return open_page(playground_files[lang], phone)

    return call


@pytest.fixture
def show(cli, open_page):
    def call(flags, data="", phone=False):
        done = cli("trace", *flags.split(), "--html", "page.html", stdin=data.encode())
        assert done.code == 0, done.err
        return open_page("page.html", phone)

    return call
