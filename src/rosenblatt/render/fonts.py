"""Finding installed fonts for the characters that Matplotlib's own font lacks."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager, rcParams
from matplotlib.font_manager import FontProperties, fontManager

from rosenblatt.messages import tr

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
