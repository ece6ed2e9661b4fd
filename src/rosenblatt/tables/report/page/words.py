"""The page's sentences, names and numbers, as HTML in which users' text stays text.

The HTML is ``Markup``, a string that a template does not escape again. Join it with ``say`` or
``sentences``. An f-string would make a plain string of it, whose tags would then be shown.
"""

import math
from collections.abc import Sequence

from markupsafe import Markup, escape

from rosenblatt.common.messages import counted, language, translated
from rosenblatt.common.report import plain

#: A number with more digits than this before or after the point is written with an exponent.
_MAX_DIGITS = 12
#: So many characters fit on any line, and may be too few to be understood alone.
_SHORT = 20
#: So many characters fit in a table's cell on a phone.
_NARROW = 12
#: Chinese counts large numbers in other steps, so these are no translations of each other.
_LARGE_UNITS = {
    "en": [(1e12, "T"), (1e9, "B"), (1e6, "M")],
    "zh": [(1e12, "万亿"), (1e8, "亿"), (1e4, "万")],
}


def say(template: str, /, **values: str | int) -> str:
    """Translate a sentence of ours, and fill its fields. A plain string is escaped.

    >>> print(say("{rows} rows have {value}.", rows=1200, value="<b>"))
    1,200 rows have &lt;b&gt;.
    """
    texts = {}
    for field, value in values.items():
        texts[field] = f"{value:,}" if isinstance(value, int) else value
    return escape(translated(template)).format(**texts)


def name(text: str) -> str:
    """A name from the user's data. Its direction of writing cannot reorder the sentence."""
    html = escape(plain(text))
    if max(map(len, text.split()), default=0) > _NARROW:
        # A long word is better broken after an underscore than just anywhere.
        html = html.replace("_", Markup("_<wbr>"))
    return Markup("<bdi>{}</bdi>").format(html)


def outcome(label: str, answer: str) -> str:
    """A class with its column, since a bare "Yes" or "1" would say nothing."""
    return Markup("{}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{}").format(name(label), name(answer))


def answers(label: str, classes: Sequence[str]) -> list[str]:
    """What to call each class: with its column, if there is room for that."""
    if len(label) + max(map(len, classes)) <= _SHORT:
        return [outcome(label, answer) for answer in classes]
    return [name(answer) for answer in classes]


def note(text: str) -> str:
    """One of training's notes. They are in English, whatever the page's language is."""
    return Markup('<span lang="en">{}</span>').format(plain(text))


def code(text: str) -> str:
    return Markup("<code>{}</code>").format(plain(text))


def strong(text: str) -> str:
    return Markup("<strong>{}</strong>").format(text)


def sentences(*texts: str) -> str:
    """Join the sentences that are not empty. Chinese has no space between them."""
    gap = Markup("" if language.get() == "zh" else " ")
    return gap.join(text for text in texts if text)


def listing(items: Sequence[str], most: int = 30) -> str:
    """The first ``most`` items, and the number of the others."""
    line: str = escape(items[0])
    for item in items[1:most]:
        line = say("{items}, {item}", items=line, item=item)
    if len(items) > most:
        line += say(" and {count} more", count=len(items) - most)
    return line


def names(texts: Sequence[str], most: int = 30) -> str:
    return listing([name(text) for text in texts], most)


def rows(count: float) -> str:
    """A number of rows. A sum of weights need not be whole."""
    if count >= 10 or count % 1 == 0:
        return counted(round(count), "row")
    return say("{count} rows", count=amount(count))


def out_of_100(share: float, decimals: int = 0) -> str:
    """A share in hundredths. It gets more digits sooner than be rounded to none or to all.

    >>> [out_of_100(share) for share in (0, 0.0004, 0.015, 0.811, 0.9996, 1)]
    ['0', '0.04', '1.5', '81', '99.96', '100']
    """
    margin = 100 * min(share, 1 - share)
    if margin < 1e-9:
        return f"{100 * share:.0f}"
    if margin < 5:
        decimals = max(decimals, 1, math.ceil(-math.log10(margin) - 1e-9))
    return f"{100 * share:.{decimals}f}"


def percentage(share: float, decimals: int = 0) -> str:
    return f"{out_of_100(share, decimals)}%"


def amount(number: float, digits: int = 3) -> str:
    """A number to at least ``digits`` digits. From a million on, it is counted in a large unit.

    >>> amount(18842.4), amount(-0.012345), amount(2.5), amount(39_154_639), amount(3e20)
    ('18,842', '−0.0123', '2.5', '39.2M', '3e+20')
    """
    if 1e6 <= abs(number) < 1e15:
        for size, unit in _LARGE_UNITS[language.get()]:
            if abs(number) >= size:
                return _in_digits(number / size, digits) + unit
    return _in_digits(number, digits)


def _in_digits(number: float, digits: int) -> str:
    if number == 0:
        return "0"
    exponent = math.floor(math.log10(abs(number)))
    if abs(exponent) >= _MAX_DIGITS:
        text = f"{abs(number):.{digits}g}"
    else:
        text = f"{abs(number):,.{max(0, digits - 1 - exponent)}f}"
        if "." in text:
            text = text.rstrip("0").removesuffix(".")
    return f"−{text}" if number < 0 else text


def cell_number(text: str) -> str:
    """A number from the data. One of four digits may be a year, so it gets no comma.

    >>> cell_number("1987"), cell_number("-12500.5")
    ('1987', '−12,500.5')
    """
    number = float(text)
    written = _in_digits(number, _MAX_DIGITS)
    return written.replace(",", "") if abs(number) < 10_000 else written


def signed_amount(number: float, digits: int = 3) -> str:
    return f"+{amount(number, digits)}" if number > 0 else amount(number, digits)
