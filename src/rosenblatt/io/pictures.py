"""What every picture shares: the figure, its file, its colours, and fonts for users' text.

Nothing here touches pyplot, and nothing in a picture is read as mathematics or TeX.
"""

import math
import unicodedata
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, TypedDict

import matplotlib
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, FigureBase
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter
from matplotlib.transforms import offset_copy

from rosenblatt.common.messages import Caution, Note, shortened, tr
from rosenblatt.io.outputs import FORMATS, SVG_SALT, replacing

#: Matplotlib's names for a solid, a dashed, a dash-dotted and a dotted line.
Dashes = Literal["-", "--", "-.", ":"]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Classes differ in shape too.
CLASS_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7f7f7f", "#8c564b")
CLASS_MARKERS = ("o", "s", "^", "D", "v", "P")
LINE_COLOURS = ("#222222", "#009e73", "#cc79a7", "#0072b2", "#e69f00", "#56b4e9")
LINE_DASHES: tuple[Dashes, ...] = ("-", "--", "-.", ":")
#: The colour of mistakes, and of whatever else must catch the eye.
ALERT = "#d1242f"
#: The colour of remarks.
MUTED = "#59636e"

#: Matplotlib's settings while a file is written. The fixed salt makes an SVG the same each time.
_RC_PARAMS: Any = {"text.parse_math": False, "text.usetex": False, "svg.hashsalt": SVG_SALT}

#: Fonts for Chinese, Japanese and Korean, which are tried before any other. Matplotlib 3.10 sees
#: only the first face of a collection. In Noto's that is the Japanese one, which has Chinese too.
_CJK_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)
#: A font with one of these in its name has a box for every character, or only bitmaps.
_USELESS_FAMILIES = ("Last Resort", "LastResort", "Emoji")
_MAX_CHARACTERS_NAMED = 8


# Figures and their files


def new_figure(width: float = 6.4, height: float = 4.8) -> Figure:
    """Make a figure of that many inches, which lays itself out."""
    return Figure((width, height), layout="constrained")


def add_axes(figure: FigureBase, place: tuple[int, int, int], in_space: bool = False) -> Axes:
    """Add flat or 3-D axes. ``place`` is the grid's rows and columns, and a number from 1."""
    return figure.add_subplot(*place, projection="3d" if in_space else None)


def grid_of(
    count: int, width: float, height: float, in_space: Container[int] = ()
) -> tuple[Figure, list[Axes]]:
    """Make panels of that many inches each, in rows of up to three. Those ``in_space`` are 3-D."""
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    figure = new_figure(width * across, height * down)
    axes = [add_axes(figure, (down, across, k + 1), k in in_space) for k in range(count)]
    return figure, axes


def save(figure: Figure, path: Path, note: Note) -> None:
    """Write a figure in the format that the file's name asks for."""
    content = rendered(figure, path.suffix.lower(), note)
    write(path, content, note)


def write(path: Path, content: bytes, note: Note) -> None:
    """Replace a file, and tell the user."""
    with replacing(path) as stream:
        stream.write(content)
    note(tr("Wrote {path}.", path=path))


def rendered(figure: Figure, suffix: str, note: Note) -> bytes:
    """Return the picture as a file's content, with all its text drawn letter for letter."""
    for axis in figure.findobj(Axis):
        formatter = axis.get_major_formatter()
        if isinstance(formatter, ScalarFormatter):
            formatter.set_useMathText(False)  # A user's matplotlibrc may have turned it on.
    stream = BytesIO()
    with matplotlib.rc_context(_RC_PARAMS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        missing_font = keep_as_text(figure.findobj(Text))
        figure.savefig(stream, format=suffix[1:], dpi=130, metadata=FORMATS[suffix])
    if missing_font:
        note(Caution(missing_font))
    return stream.getvalue()


# The look of a picture


class ClassStyle(TypedDict):
    """Matplotlib's keywords for the points of one class."""

    color: str
    marker: str


class LineStyle(TypedDict):
    """Matplotlib's keywords for the line of one model."""

    color: str
    linestyle: Dashes


def class_style(index: int) -> ClassStyle:
    colour = CLASS_COLOURS[index % len(CLASS_COLOURS)]
    return {"color": colour, "marker": CLASS_MARKERS[index % len(CLASS_MARKERS)]}


def line_style(index: int) -> LineStyle:
    colour = LINE_COLOURS[index % len(LINE_COLOURS)]
    return {"color": colour, "linestyle": LINE_DASHES[index % len(LINE_DASHES)]}


def tidy(ax: Axes) -> None:
    """Give the axes a light frame and grid, so that the data stands out."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#000000", alpha=0.07, linewidth=0.8)
    ax.set_axisbelow(True)


def legend_below(ax: Axes, handles: Sequence[Artist], columns: int = 3) -> None:
    """Put a legend under the axes' label, where it hides no point."""
    drop = 8 if ax.name == "3d" else 34
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-drop, units="points")
    # Left to find the labels itself, Matplotlib would skip one that starts with "_".
    labels = [str(handle.get_label()) for handle in handles]
    ax.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        frameon=False,
        fontsize="small",
    )


# Users' text, and fonts for it


def short(name: object, most: int = 40) -> str:
    """Fit a user's name for a column or a class on one line of at most so many characters.

    >>> short("petal\\nwidth in centimetres", 12)
    'petal width…'
    """
    start = str(name)[: most + 1]
    # Unicode's categories C and Z are the control characters and the separators.
    characters = [" " if unicodedata.category(each)[0] in "CZ" else each for each in start]
    return shortened("".join(characters), most)


def keep_as_text(texts: Iterable[Text]) -> str | None:
    """Have these texts drawn letter for letter, in fonts that have their letters.

    Returns a note for the user if some letter is in no installed font.
    """
    texts = list(texts)
    families, missing = families_for("".join(text.get_text() for text in texts))
    for text in texts:
        text.set(parse_math=False, usetex=False, fontfamily=families)
    return _missing_font_note(missing) if missing else None


def families_for(text: str) -> tuple[list[str], str]:
    """Find the font families that draw ``text``, and the characters that no installed font has."""
    families = list(rcParams["font.family"])
    missing = set(text) - {"\n"}
    for family in families:
        usual_font = font_manager.findfont(FontProperties(family=[family]))
        missing -= _characters_in_font(usual_font, missing)
    if missing:
        for family, file in _installed_fonts():
            found = _characters_in_font(file, missing)
            if found:
                families.append(family)
                missing -= found
            if not missing:
                break
    return families, "".join(sorted(missing))


def _missing_font_note(missing: str) -> str:
    some = missing[:_MAX_CHARACTERS_NAMED]
    if len(some) < len(missing):
        some += "…"
    fault = tr(
        "No installed font has the characters {some}, so the picture shows boxes in their place. ",
        some=some,
    )
    remedy = tr("For Chinese, Japanese or Korean, install Noto Sans CJK ")
    return fault + remedy + tr("(on Debian and Ubuntu: sudo apt install fonts-noto-cjk).")


def _characters_in_font(file: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(file)
    return {character for character in characters if font.get_char_index(ord(character))}


def _installed_fonts() -> Iterator[tuple[str, str]]:
    """Yield each family with the file of its regular face, the CJK families first."""
    _add_new_fonts()
    families = set()
    for font in fontManager.ttflist:
        is_regular = font.style == "normal" and font.weight == 400
        if is_regular or font.name in _CJK_FAMILIES:
            families.add(font.name)
    preferred = [family for family in _CJK_FAMILIES if family in families]
    others = sorted(families.difference(preferred))
    for family in preferred + others:
        if any(word in family for word in _USELESS_FAMILIES):
            continue
        with suppress(ValueError):  # The font is listed, but has since been removed.
            wanted = FontProperties(family=[family])
            yield family, font_manager.findfont(wanted, fallback_to_default=False)


@cache
def _add_new_fonts() -> None:
    """Tell Matplotlib of new fonts. It lists them only once, and would miss one that we advised."""
    known = {font.fname for font in fontManager.ttflist}
    for file in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError):  # FreeType cannot scale this font.
            fontManager.addfont(file)
