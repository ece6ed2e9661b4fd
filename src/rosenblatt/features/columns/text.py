"""The column type of free text, whose features are the tf-idf of its terms.

People's names and addresses look like text, but are ids. They are told apart here.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from rosenblatt.common.arrays import Matrix
from rosenblatt.common.messages import Note, hint, quoted
from rosenblatt.errors import InputError
from rosenblatt.features import tf_idf
from rosenblatt.features.columns.base import (
    ID,
    MIN_ROWS_FOR_AN_ID,
    MIN_ROWS_SHOWN,
    CellReader,
    ColumnSample,
    ColumnSetup,
    ColumnType,
    Novelties,
    StoredAs,
    WideFeature,
    text_reader,
)
from rosenblatt.features.columns.vocabulary import Vocabulary
from rosenblatt.features.tokens import without_texts
from rosenblatt.features.words import PIECE, UNSPACED_CHARACTER, WORD, in_words
from rosenblatt.io.cells import folded, level_key
from rosenblatt.io.column import Column, text_array
from rosenblatt.io.table import Table

#: So many of a column's values are looked at to tell whether they are names or addresses.
_VALUES_JUDGED = 200
#: The share of those that must have the shape.
_MOST = 0.75
#: No longer cell is a name or an address, which also bounds the patterns' time.
_MAX_CHARACTERS = 200
_MAX_WORDS_IN_A_NAME = 5
_MAX_WORDS_IN_AN_ADDRESS = 14
#: Lower-case or upper-case words are names if this share of the cells has a common name.
_SHARE_WITH_COMMON_NAMES = 0.25

#: An e-mail address, perhaps behind its owner's name; a web address; or a phone number.
_CONTACT = re.compile(
    r"(?:[^@<]*<)?[^\s@]+@[^\s@]+\.[^\s@]+"
    r"|(?:[a-z]+://|www\.)\S+|[\w.-]+\.[a-z]{2,}/\S*"
    r"|(?:tel\W{0,2})?\+?(?:[ ()./-]{0,3}\d){7,15}(?: ?(?:x|ext\.?) ?\d+)?"
)
_STREET = re.compile(
    r"\b(?:street|st|avenue|ave|av|road|rd|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place"
    r"|square|terrace|close|crescent|highway|apt|suite|box|rue|chemin|allée|calle|avenida|plaza"
    r"|rua|via|viale|piazza|ul|ulica|sokak|cad|jalan|jl|marg|đường|ул|улица|проспект|пр|شارع)\b"
    r"|(?:strasse|str|weg|platz|gasse|allee|straat|laan|gatan|vägen|vej|veien|katu)\b"
    r"|[路街道巷弄村].{0,9}\d+ ?[号號]|丁目|番地|[区市町].{0,9}\d+-\d|[로길] ?\d"
)
#: The small words that a name may have in lower case.
_PARTICLES = frozenset(
    "al bin binti d da das de del della den der di do dos du el la le van von y".split()
)
#: A Chinese, Japanese or Korean name: a common surname or its first character, and a few more.
_EAST_ASIAN_NAME = re.compile(
    "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林高罗羅郑鄭梁谢謝宋唐许許邓鄧韩韓冯馮曹彭曾"
    "肖田董潘袁蔡蒋蔣余于杜叶葉程魏苏蘇吕呂丁任卢盧姚沈钟鍾姜崔谭譚陆陸范汪廖石金韦贾賈夏付方邹熊白孟"
    "秦邱侯江尹薛闫雷龙黎史陶贺毛段郝顾龚邵万覃武钱錢戴严莫孔向常洪赖賴欧歐司诸褚卫尤施华"
    "佐鈴伊渡山中小加吉松井木斎斉清森池橋阿前藤後近村坂遠青西福太岡長三原竹酒宮大上野内"
    "김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민진]"
    "(?:[\u3400-\u9fff々]{1,3}|[\u3400-\u9fff々]{0,2} [\u3040-\u30ff\u3400-\u9fff々]{1,4}"
    "|[\u3400-\u9fff々]{1,2}(?:[\u3400-\u9fff]{3}|[\u3040-\u309f]{2,3})| ?[가-힣]{1,2})"
)
#: Common given names and surnames that are seldom other words.
_COMMON_NAMES = frozenset(
    """
    james john robert michael william david richard joseph thomas charles daniel matthew paul peter
    andrew george kevin brian mary patricia jennifer linda elizabeth barbara susan jessica sarah
    karen lisa nancy emily emma olivia laura anna maria ana alice jose josé juan carlos luis pedro
    jean marie hans ahmed ali mohamed mohammed muhammad fatima omar priya wei ivan olga smith
    johnson williams jones miller davis wilson anderson taylor moore jackson martin lee harris
    clark lewis garcia garcía rodriguez martinez hernandez lopez gonzalez perez silva santos müller
    schmidt rossi wang li zhang liu chen kim nguyen singh kumar patel khan александр сергей андрей
    дмитрий алексей иван анна елена ольга мария наталья
    """.split()
)
# What a column's own name says that it holds. A thing goes first, as in "product name".
_HEADS_A_THING = re.compile(
    r"\b(?:product|item|title|subject|headline|text|description|desc|comment|review|message|note"
    r"|summary|ticket|issue|query|job|role|occupation|position|category|type|brand|model|company"
    r"|merchant|movie|film|book|song|dish|course|diagnosis|drug|reason|feedback|complaint|sms)s?\b"
    r"|商品|产品|标题|评论|内容|描述|职位|名称"
)
_HEADS_A_PERSON = re.compile(
    r"\b(?:(?:first|last|full|sur|fore|user|nick|vor|nach)?name|nom|prénom|nombre|apellido|nome"
    r"|naam|patient|customer|client|person|employee|student|contact|имя|фамилия|фио|الاسم|اسم|שם)s?\b"
    r"|姓名|名字|氏名|名前|患者|이름|성명|नाम|ชื่อ"
)
_HEADS_AN_ADDRESS = re.compile(
    r"\b(?:address|addr|street|adresse|anschrift|dirección|direccion|endereço|indirizzo|адрес)\b"
    r"|地址|住址|住所|주소|العنوان"
)


@dataclass(frozen=True)
class TextFeature(WideFeature):
    """tf-idf: ``(1 + log count)·idf`` for each known term, with the row scaled to length 1."""

    column: str
    terms: list[str]
    #: The rows have this array's type of float.
    idf: np.ndarray
    #: The places of the terms that have too few rows for a report to name them.
    rare: np.ndarray | None = None

    kind: ClassVar[str] = "text"
    stored: ClassVar[StoredAs] = StoredAs("text_feature", ("column", "terms", "idf", "rare"))

    def __post_init__(self) -> None:
        if self.idf.shape != (len(self.terms),):
            raise InputError("the terms and their weights do not fit together")

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def n_features(self) -> int:
        return len(self.terms)

    def matrix(self, table: Table, novelties: Novelties) -> Matrix:
        column = table.columns[self.column]
        if tf_idf.is_small(column):
            return tf_idf.few_by_name(column, self._places, self.idf)
        return tf_idf.by_name(column, self._names, self.idf)

    def name(self, place: int) -> str:
        return f"{in_words(self.terms[place])} in {self.column}"

    def word(self, place: int) -> str | None:
        return _whole_word(self.terms[place])

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column)

    @cached_property
    def rare_places(self) -> frozenset[int]:
        return frozenset(() if self.rare is None else self.rare.tolist())

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @cached_property
    def _names(self) -> pa.Array:
        return text_array(self.terms)


@dataclass(frozen=True)
class HashedTextFeature(WideFeature):
    """tf-idf for a vocabulary too large to keep. The terms that hash to one place are added up."""

    column: str
    #: One for each place. It is 0 where training had too few rows.
    idf: np.ndarray
    #: These only serve to name places. The commonest comes first.
    common_terms: list[str]

    kind: ClassVar[str] = "text"
    stored: ClassVar[StoredAs] = StoredAs("hashed_text_feature", ("column", "idf", "common_terms"))

    def __post_init__(self) -> None:
        if self.idf.ndim != 1 or not len(self.idf):
            raise InputError("the hashed terms and their weights do not fit together")

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def n_features(self) -> int:
        return len(self.idf)

    def matrix(self, table: Table, novelties: Novelties) -> Matrix:
        column = table.columns[self.column]
        if tf_idf.is_small(column):
            return tf_idf.few_by_hash(column, self.idf)
        return tf_idf.by_hash(column, self.idf)

    def name(self, place: int) -> str:
        term = self._names.get(place)
        words = in_words(term) if term else f"the rare terms #{place}"
        return f"{words} in {self.column}"

    def word(self, place: int) -> str | None:
        term = self._names.get(place)
        return _whole_word(term) if term else None

    def cell_reader(self, table: Table) -> CellReader:
        return text_reader(table, self.column)

    @cached_property
    def _names(self) -> dict[int, str]:
        """The commonest term of each place, which is entered last and so replaces the others."""
        terms = self.common_terms[::-1]
        places = tf_idf.hashed_places(text_array(terms), self.n_features)
        return dict(zip(places.tolist(), terms, strict=True))


def _whole_word(term: str) -> str | None:
    """What ``in_words`` quotes of a word or a phrase. None for a piece of a word."""
    if term[0] == PIECE:
        return None
    _, _, quotation = in_words(term).partition('"')
    return quotation.removesuffix('"')


class TextStats:
    """How many rows have each term."""

    def __init__(self, column: str, is_bounded: bool) -> None:
        self._column = column
        self._vocabulary = Vocabulary(is_bounded)

    def add(self, table: Table) -> None:
        self._vocabulary.add(table.columns[self._column])

    def absorb(self, later: Self) -> None:
        self._vocabulary.absorb(later._vocabulary)

    def feature(self, n_classes: int) -> TextFeature | HashedTextFeature:
        if self._vocabulary.is_hashed:
            idf = self._vocabulary.hashed_idf(n_classes)
            return HashedTextFeature(self._column, idf, self._vocabulary.common_terms())
        kept = self._vocabulary.kept_terms()
        return TextFeature(self._column, kept.terms, kept.idf, kept.rare)


class TextType(ColumnType[WideFeature]):
    """Cells of several words, which seldom repeat or are long."""

    kind = TextFeature.kind
    title = "Text"
    rank = 30
    is_wide = True
    feature_classes = (TextFeature, HashedTextFeature)

    def recognise(self, sample: ColumnSample, note: Note) -> str | None:
        personal = _personal_values(sample)
        if personal:
            reading = f"{quoted(sample.name)} holds {personal}, so it is left out as an id. "
            note(reading + hint("To learn from its words, pass {text}.", text=[sample.name]))
            return ID
        n_distinct = len(sample.distinct)
        mean_words = sum(map(_word_count, sample.distinct)) / n_distinct
        seldom_repeats = n_distinct > 2 and 2 * n_distinct > len(sample.cells)
        if seldom_repeats and mean_words >= 1.5:
            return self.kind
        if (n_distinct > 8 and mean_words >= 4) or (n_distinct > 50 and mean_words >= 3):
            return self.kind
        return None

    def stats(self, setup: ColumnSetup) -> TextStats:
        return TextStats(setup.column, setup.is_bounded)

    def without_cells(self, column: Column) -> Column:
        return without_texts(column)


def _word_count(text: str) -> float:
    """A rough count, in which two characters of a script without spaces make a word."""
    return len(text.split()) + len(UNSPACED_CHARACTER.findall(text)) / 2


# Names and addresses.


def _personal_values(sample: ColumnSample) -> str | None:
    """What a column holds, in words, if its values seldom repeat and each tell of a person."""
    if not _seldom_repeats(sample):
        return None
    values = sorted(sample.distinct)
    values = values[:: 1 + len(values) // _VALUES_JUDGED]
    short_values = [value for value in values if len(value) <= _MAX_CHARACTERS]

    def share(has_shape: Callable[[str], bool]) -> float:
        return sum(map(has_shape, short_values)) / len(values)

    heading = _heading(sample.name)
    if share(_is_contact) >= _MOST:
        return "e-mail addresses, web addresses or phone numbers"
    if _HEADS_A_THING.search(heading):
        return None
    if share(_is_street_address) >= _MOST:
        return "addresses"
    if _HEADS_AN_ADDRESS.search(heading) and share(_may_be_an_address) >= _MOST:
        return "addresses"
    if share(_is_written_as_a_name) >= _MOST and _are_singular(sample.cells):
        return "names"
    if share(_may_be_a_name) < _MOST:
        return None
    if _HEADS_A_PERSON.search(heading) or share(_has_a_common_name) >= _SHARE_WITH_COMMON_NAMES:
        return "names"
    return None


def _are_singular(cells: list[str]) -> bool:
    """Whether most values, and most of their words, occur seldom.

    Towns and products are written as names are, but they repeat or share their words.
    """
    rows_of_value = Counter(cells)
    # Most people have one row each, or as many as the file has copies of every row.
    values_by_rows = Counter(rows_of_value.values())
    if 2 * max(values_by_rows.values()) <= len(rows_of_value):
        return False
    values_of_word = Counter[str]()
    for value in rows_of_value:
        # Without spaces, each pair of characters stands for a word.
        words = value.split() if " " in value else map("".join, pairwise(value))
        values_of_word.update(words)
    n_rare = sum(count for count in values_of_word.values() if count < MIN_ROWS_SHOWN)
    return 3 * n_rare > values_of_word.total()


def _seldom_repeats(sample: ColumnSample) -> bool:
    """Whether most rows have a value that few have. One person's row may have a few copies."""
    if 2 * MIN_ROWS_SHOWN * len(sample.distinct) < len(sample.cells):
        return False
    counts = _counts_of_filled_values(sample.column)
    n_filled = counts.sum()
    return n_filled >= MIN_ROWS_FOR_AN_ID and 2 * counts[counts < MIN_ROWS_SHOWN].sum() > n_filled


def _counts_of_filled_values(column: Column) -> np.ndarray:
    column = column.distinct()
    counts = column.counts()
    # Only a common gap can tip the balance, so the many rare values are spared a look.
    common = np.flatnonzero(counts >= MIN_ROWS_SHOWN)
    is_gap = np.array([not level_key(cell) for cell in column.texts(common)], bool)
    return np.delete(counts, common[is_gap])


def _heading(name: str) -> str:
    """A column's name as words.

    >>> _heading("patientName_2")
    'patient name 2'
    """
    return folded(re.sub(r"_|(?<=[a-z])(?=[A-Z0-9])", " ", name))


def _is_contact(cell: str) -> bool:
    return bool(_CONTACT.fullmatch(folded(cell)))


def _may_be_an_address(cell: str) -> bool:
    return 2 <= _word_count(cell) <= 2 * _MAX_WORDS_IN_AN_ADDRESS


def _is_street_address(cell: str) -> bool:
    """Whether a cell has a house number, and a word for a street or only proper names."""
    has_number = any(map(str.isdigit, cell))
    if not has_number or _word_count(cell) > _MAX_WORDS_IN_AN_ADDRESS:
        return False
    words = [word for word in WORD.findall(cell) if word.isalpha() and word not in _PARTICLES]
    if _STREET.search(folded(cell)):
        # A sentence that mentions a street has mostly small words.
        return 2 * sum(map(str.islower, words)) <= len(words)
    return cell[0].isdigit() and len(words) > 1 and all(word[0].isupper() for word in words)


def _may_be_a_name(cell: str) -> bool:
    """Whether a cell is a few words of letters alone."""
    if _word_count(cell) > 2 * _MAX_WORDS_IN_A_NAME or len(cell.split()) > _MAX_WORDS_IN_A_NAME:
        return False
    letters = re.sub(r"[\s.,'’\"()·・-]", "", cell)
    return all(unicodedata.category(letter)[0] in "LM" for letter in letters)


def _is_written_as_a_name(cell: str) -> bool:
    """Whether a cell's shape alone makes it a name, as far as its script shows that."""
    if not _may_be_a_name(cell):
        return False
    if _EAST_ASIAN_NAME.fullmatch(folded(cell)):
        return True
    words = [word for word in cell.split() if word not in _PARTICLES]
    if len(words) < 2 or cell.isupper():
        return False
    if cell.lower() == cell.upper():
        # A script without capitals leaves only the length to go by.
        return len(words) <= 3 and not re.search("[\u3040-\u9fff가-힣]", cell)
    return not any(word.islower() for word in words)


def _has_a_common_name(cell: str) -> bool:
    return not _COMMON_NAMES.isdisjoint(WORD.findall(folded(cell)))
