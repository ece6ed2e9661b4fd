"""Setting headings, sentences, formulas and tables as plain text, Markdown or LaTeX.

Each method returns a *block*, which is one or more lines. Formulas are given as the terminal shows
them, such as ``α = (2/3, 0)``. No user's word is ever set, so little needs escaping.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rosenblatt.common.messages import Note, language, tr, translated
from rosenblatt.common.report import aligned
from rosenblatt.io.outputs import replacing

#: A table's rows of cells. The first row has the columns' names, in English.
Cells = Sequence[Sequence[str]]

#: A longer LaTeX table runs over several pages.
_MAX_ROWS_ON_A_PAGE = 35
#: If a row's cells have more characters, the table may be wider than an article's text.
_MAX_CHARACTERS_ACROSS = 30
#: A longer formula may need to be broken at a comma.
_MAX_CHARACTERS_OF_A_LINE = 60
#: Scales a table down to the width of the text, if it is wider.
_TEX_SCALE_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
#: A table that runs over pages cannot be scaled, so it gets smaller type.
_TEX_SMALL_TYPE = r"\footnotesize\setlength{\tabcolsep}{3pt}"
#: The columns whose names are letters of a formula.
_TEX_COLUMN_NAMES = {"α": "α", "α[row]": "α_i", "w": "w", "b": "b", "x": "x", "y": "y"}
#: The widths of a form's columns. Any other is a column of the Gram matrix.
_TEX_WIDTHS_BY_HAND = {
    "Gram": "1cm",
    "step": "0.8cm",
    "epoch": "1cm",
    "row": "0.8cm",
    "w": "4.4cm",
    "α": "4.4cm",
    "b": "1.2cm",
}
#: The patterns of a plain formula, in the order in which they become LaTeX's.
_TEX_OF_A_FORMULA = {
    r"([_^])(\d+)": r"\1{\2}",
    r"(\d+)/(\d+)": r"\\frac{\1}{\2}",
    r"(\d)e\+?(-?)0*(\d+)": r"\1\\times10^{\2\3}",
    r"\bx(\d+)": r"x^{(\1)}",
    r"\b(sign|step|exp)\b": r"\\mathrm{\1}",
    r"\bstrict_step\b": r"\\mathrm{strict\\_step}",
    r"(?<=\d)·": r"\\,",
    "·": r"\\cdot ",
    r"\), b": r"),\\quad b",
    "α": r"\\alpha{}",
    "η": r"\\eta{}",
    "Σ": r"\\sum ",
    "≤": r"\\le{}",
    "‖": r"\\|",
    "²": "^2",
    "…": r"\\ldots{}",
    "~": r"{\\sim}",
}
#: What a file's last line says. A later run knows by it that nobody has written in the file.
_SEAL = "Written by rosenblatt {verb}, checksum {checksum}"


class PlainText:
    """Blocks for a terminal. The other formats replace what they set differently."""

    def heading(self, text: str, level: int) -> str:
        return f"== {text} ==" if level == 1 else text

    def sentences(self, text: str) -> str:
        return text

    def math(self, formula: str) -> str:
        """Set a formula that stands within a sentence."""
        return formula

    def formula(self, formula: str) -> str:
        """Set a formula on a line of its own."""
        return formula

    def table(self, cells: Cells) -> str:
        names, *rows = cells
        return "\n".join(aligned([[translated(name) for name in names], *rows]))

    def form(self, cells: Cells) -> str:
        """Set a table whose empty cells are to be filled in by hand."""
        names, *rows = cells
        return self.table([names, *([cell or "." for cell in row] for row in rows)])

    def problem(self, heading: str, givens: Iterable[str], working: Iterable[str]) -> str:
        """Join the blocks of one problem."""
        return "\n\n".join([heading, *givens, *working])

    def document(self, parts: Iterable[Iterable[str]]) -> str:
        """Join the blocks of a whole document, in which each part starts a new page."""
        return "\n\n\n".join("\n\n".join(blocks) for blocks in parts)


class Markdown(PlainText):
    """Blocks of Markdown, with tables as GitHub has them."""

    def heading(self, text: str, level: int) -> str:
        return f"{'#' * level} {text}"

    def caption(self, text: str) -> str:
        return f"**{text}**"

    def comment(self, text: str) -> str:
        return f"<!-- {text} -->"

    def table(self, cells: Cells) -> str:
        names, *rows = cells
        header = [translated(name) for name in names]
        right_aligned = ["---:"] * len(names)
        return "\n".join("| " + " | ".join(row) + " |" for row in [header, right_aligned, *rows])

    def form(self, cells: Cells) -> str:
        return self.table(cells)

    def document(self, parts: Iterable[Iterable[str]]) -> str:
        page_break = '\n\n<div style="break-after: page"></div>\n\n'
        return page_break.join("\n\n".join(blocks) for blocks in parts)


class Latex(PlainText):
    """Blocks of LaTeX. ``packages`` gathers the packages that they need."""

    def __init__(self) -> None:
        self.packages: set[str] = set()

    def heading(self, text: str, level: int) -> str:
        command = "section" if level == 1 else "subsection"
        return rf"\{command}*{{{text}}}"

    def caption(self, text: str) -> str:
        """Name a table in a comment, since the document that inputs it has its own caption."""
        return self.comment(text)

    def comment(self, text: str) -> str:
        return f"% {text}"

    def sentences(self, text: str) -> str:
        # The split puts the formulas at the odd places.
        pieces = text.split("$")
        pieces[::2] = [piece.replace("_", r"\_") for piece in pieces[::2]]
        return r"\noindent " + "$".join(pieces) + r"\par\medskip"

    def math(self, formula: str) -> str:
        r"""Set a formula as mathematics.

        >>> print(Latex().math("-1/3·x2 + 2.5e-12"))
        $-\frac{1}{3}\cdot x^{(2)} + 2.5\times10^{-12}$
        """
        for pattern, replacement in _TEX_OF_A_FORMULA.items():
            formula = re.sub(pattern, replacement, formula)
        return f"${formula}$"

    def formula(self, formula: str) -> str:
        math = self.math(formula)
        if len(formula) > _MAX_CHARACTERS_OF_A_LINE:
            math = math.replace(", ", r",\allowbreak ")
        return r"{\raggedright " + math + r"\par}\smallskip"

    def table(self, cells: Cells) -> str:
        names, *rows = cells
        is_long = len(rows) > _MAX_ROWS_ON_A_PAGE
        is_wide = any(_printed_length(row) > _MAX_CHARACTERS_ACROSS for row in rows)
        if is_long:
            self.packages.add("longtable")
            opening = _TEX_SMALL_TYPE if is_wide else ""
        elif is_wide:
            self.packages.add("graphicx")
            opening = r"\noindent" + _TEX_SCALE_TO_FIT
        else:
            opening = r"\noindent"

        environment = "{longtable}" if is_long else "{tabular}"
        repeat_header = r"\endhead" if is_long else ""
        lines = [
            r"{\renewcommand{\arraystretch}{1.25}" + opening + "{%",
            r"\begin" + environment + "{" + "r" * len(names) + "}",
            r"\hline " + self._header(names) + r" \hline" + repeat_header,
            *map(self._row, rows),
            r"\hline\end" + environment + r"}}\par\bigskip",
        ]
        return "\n".join(lines)

    def form(self, cells: Cells) -> str:
        """Rule every cell, and leave room for handwriting, most of all for a vector."""
        names, *rows = cells
        self.packages.add("array")
        widths = [_TEX_WIDTHS_BY_HAND.get(name, "0.7cm") for name in names]
        columns = "".join(rf">{{\centering\arraybackslash}}p{{{width}}}|" for width in widths)
        lines = [
            r"{\renewcommand{\arraystretch}{1.4}\noindent%",
            r"\begin{tabular}{|" + columns + "}",
            r"\hline " + self._header(names) + r" \hline",
            *(self._row(row) + r" \hline" for row in rows),
            r"\end{tabular}}\par\bigskip",
        ]
        return "\n".join(lines)

    def problem(self, heading: str, givens: Iterable[str], working: Iterable[str]) -> str:
        """Set the working beside the givens, in a box that stays on one page."""
        # The empty space aligns the two columns at their tops.
        lines = [
            r"\bigskip\noindent\begin{minipage}{\linewidth}",
            heading,
            r"\begin{minipage}[t]{0.39\linewidth}\vspace{0pt}",
            *givens,
            r"\end{minipage}\hfill\begin{minipage}[t]{0.6\linewidth}\vspace{0pt}",
            *working,
            r"\end{minipage}",
            r"\end{minipage}\par\bigskip",
        ]
        return "\n".join(lines)

    def document(self, parts: Iterable[Iterable[str]]) -> str:
        body = "\n\n\\clearpage\n\n".join("\n\n".join(blocks) for blocks in parts)
        if language.get() == "zh":
            # Editors such as TeXworks and TeXstudio choose their program by this comment.
            lines = ["% !TeX program = xelatex", r"\documentclass[a4paper,linespread=1.1]{ctexart}"]
        else:
            lines = [r"\documentclass[a4paper]{article}"]
        lines.append(r"\usepackage[margin=2cm]{geometry}")
        lines += [rf"\usepackage{{{package}}}" for package in sorted(self.packages)]
        lines.append(r"\setlength{\tabcolsep}{4pt}")
        lines += [r"\begin{document}", "", body, "", r"\end{document}"]
        return "\n".join(lines)

    def _header(self, names: Sequence[str]) -> str:
        return self._row([_TEX_COLUMN_NAMES.get(name) or translated(name) for name in names])

    def _row(self, cells: Sequence[str]) -> str:
        """Set each cell as mathematics, unless it is empty or a word."""
        texts = []
        for cell in cells:
            is_word = cell.isalpha() and cell not in _TEX_COLUMN_NAMES.values()
            texts.append(cell if is_word or not cell else self.math(cell))
        return " & ".join(texts) + r" \\"


def _printed_length(cells: Sequence[str]) -> int:
    """Count the characters of a row. The e of 1e-07 takes the room of three, as ×10."""
    text = "".join(cells)
    return len(text) + 2 * text.count("e")


# Files


def markup_of(path: Path) -> Markdown | Latex | None:
    """Return the format that a file's name asks for, or None if it is no format of text."""
    ending = path.suffix.lower()
    if ending == ".md":
        return Markdown()
    return Latex() if ending == ".tex" else None


def write_sealed(path: Path, text: str, verb: str, note: Note) -> None:
    """Write a file of Markdown or LaTeX, with a last line by which ``is_sealed`` knows it."""
    body = text + "\n\n"
    with replacing(path) as stream:
        stream.write(f"{body}{_seal(path, body, verb)}\n".encode())
    note(tr("Wrote {path}.", path=path))


def is_sealed(path: Path, verb: str) -> bool:
    """Whether this verb wrote the file, and nobody has changed it since."""
    # Reading as text also undoes the line ends that Git may have given it on Windows.
    lines = path.read_text("utf-8", errors="replace").splitlines(keepends=True)
    return lines[-1].rstrip() == _seal(path, "".join(lines[:-1]), verb)


def _seal(path: Path, body: str, verb: str) -> str:
    markup = markup_of(path)
    assert markup is not None
    checksum = hashlib.sha256(body.encode()).hexdigest()[:12]
    return markup.comment(_SEAL.format(verb=verb, checksum=checksum))
