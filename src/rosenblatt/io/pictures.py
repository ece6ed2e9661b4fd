"""What every picture shares: the figure, its file, its colours, and fonts for users' text.

Nothing here touches pyplot, and nothing in a picture is read as mathematics or TeX.
"""

import unicodedata
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text
from matplotlib.ticker import ScalarFormatter
from matplotlib.transforms import offset_copy

from rosenblatt.common.messages import Caution, Note, tr
from rosenblatt.io.outputs import FORMATS, replacing

# Tried before any other font. Matplotlib 3.10 sees only the first face of a collection,
# which in Noto's is the Japanese one; it has the Chinese characters too.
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
# These have a box for every character, or only bitmaps.
_USELESS = ("Last Resort", "LastResort", "Emoji")


def families_for(text: str) -> tuple[list[str], str]:
    """The font families that draw ``text``, and the characters that no installed font has."""
    families = list(rcParams["font.family"])
    missing = {character for character in text if character != "\n"}
    for family in families:
        missing -= _drawn_by(font_manager.findfont(FontProperties(family=[family])), missing)
    if missing:
        for family, file in _installed():
            if drawn := _drawn_by(file, missing):
                families.append(family)
                missing -= drawn
            if not missing:
                break
    return families, "".join(sorted(missing))


def missing_font_note(missing: str) -> str:
    lack = (
        "No installed font has the characters {some}, so the picture shows boxes in their place. "
    )
    return (
        tr(lack, some=missing[:8] + "…" * (len(missing) > 8))
        + tr("For Chinese, Japanese or Korean, install Noto Sans CJK ")
        + tr("(on Debian and Ubuntu: sudo apt install fonts-noto-cjk).")
    )


def _drawn_by(file: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(file)
    return {character for character in characters if font.get_char_index(ord(character))}


def _installed() -> Iterator[tuple[str, str]]:
    """Each family with its regular face, the CJK ones first."""
    _add_new_fonts()
    upright = {
        font.name
        for font in fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) or font.name in _CJK_FAMILIES
    }
    preferred = [family for family in _CJK_FAMILIES if family in upright]
    for family in [*preferred, *sorted(upright.difference(preferred))]:
        if not any(word in family for word in _USELESS):
            with suppress(ValueError):  # listed, but since removed
                wanted = FontProperties(family=[family])
                yield family, font_manager.findfont(wanted, fallback_to_default=False)


@cache
def _add_new_fonts() -> None:
    """Matplotlib lists the fonts once and for all, so it misses one installed on our advice."""
    known = {font.fname for font in fontManager.ttflist}
    for file in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError):  # not a font that FreeType can scale
            fontManager.addfont(file)


# Okabe and Ito's colours, which colour-blind readers can tell apart. Classes differ in shape too.
CLASS_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7f7f7f", "#8c564b")
CLASS_MARKERS = ("o", "s", "^", "D", "v", "P")
LINE_COLOURS = ("#222222", "#009e73", "#cc79a7", "#0072b2", "#e69f00", "#56b4e9")
LINE_DASHES = ("-", "--", "-.", ":")
ALERT = "#d1242f"  # mistakes, and whatever else must catch the eye
MUTED = "#59636e"

_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "svg.hashsalt": "rosenblatt"}


def new_figure(width: float = 6.4, height: float = 4.8) -> Figure:
    """A figure of that many inches, which lays itself out."""
    return Figure((width, height), layout="constrained")


def save(figure: Figure, path: Path, note: Note) -> None:
    write(path, rendered(figure, path.suffix.lower(), note), note)


def write(path: Path, content: bytes, note: Note) -> None:
    with replacing(path) as stream:
        stream.write(content)
    note(tr("Wrote {path}.", path=path))


def rendered(figure: Figure, suffix: str, note: Note) -> bytes:
    """The picture as a file's content, with all its text as plain text."""
    for axis in figure.findobj(Axis):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useMathText(False)  # a matplotlibrc may have asked for it
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        missing_font = keep_as_text(figure.findobj(Text))
        figure.savefig(stream := BytesIO(), format=suffix[1:], dpi=130, metadata=FORMATS[suffix])
    if missing_font:
        note(Caution(missing_font))
    return stream.getvalue()


def add_axes(figure: Any, place: tuple[int, int, int], n_columns: int = 2) -> Axes:
    """For points of so many columns."""
    return figure.add_subplot(*place, projection="3d" if n_columns == 3 else None)


def grid_of(
    count: int, width: float, height: float, in_space: Container[int] = ()
) -> tuple[Figure, list[Axes]]:
    """Panels of that many inches each, in rows of up to three. Those ``in_space`` are 3-D."""
    across = 2 if count == 4 else min(count, 3)
    figure = new_figure(width * across, height * (down := -(-count // across)))
    return figure, [
        add_axes(figure, (down, across, k + 1), 2 + (k in in_space)) for k in range(count)
    ]


def keep_as_text(texts: Iterable[Text]) -> str | None:
    """Have these drawn letter for letter, in fonts that have the letters; or say which none has."""
    texts = list(texts)
    families, missing = families_for("".join(text.get_text() for text in texts))
    for text in texts:
        text.set(parse_math=False, usetex=False, fontfamily=families)
    return missing_font_note(missing) if missing else None


def short(name: object, most: int = 40) -> str:
    """A user's name for a column or a class, on one line of bounded length.

    >>> short("petal\\nwidth in centimetres", 12)
    'petal width…'
    """
    visible = (" " if unicodedata.category(c)[0] in "CZ" else c for c in str(name)[: most + 1])
    text = "".join(visible)
    return text if len(text) <= most else text[: most - 1] + "…"


def class_style(index: int) -> dict[str, Any]:
    colour = CLASS_COLOURS[index % len(CLASS_COLOURS)]
    return {"color": colour, "marker": CLASS_MARKERS[index % len(CLASS_MARKERS)]}


def line_style(index: int) -> dict[str, Any]:
    colour = LINE_COLOURS[index % len(LINE_COLOURS)]
    return {"color": colour, "linestyle": LINE_DASHES[index % len(LINE_DASHES)]}


def tidy(ax: Axes) -> None:
    """A light frame and grid, so that the data stands out."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#000000", alpha=0.07, linewidth=0.8)
    ax.set_axisbelow(True)


def legend_below(ax: Axes, handles: Sequence[Artist], columns: int = 3) -> None:
    """A legend under the axes' label, where it hides no point."""
    below = offset_copy(
        ax.transAxes, ax.get_figure(root=True), y=-8 if ax.name == "3d" else -34, units="points"
    )
    ax.legend(
        handles,
        [str(handle.get_label()) for handle in handles],  # given, or "_a" would be left out
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        frameon=False,
        fontsize="small",
    )
