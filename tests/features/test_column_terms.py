"""Whole columns of text, against the plain rules for one text at a time."""

import math
import pickle
import zlib
from collections import Counter
from random import Random

import numpy as np
import pytest

from rosenblatt.common.threads import limited_to
from rosenblatt.features.columns.category import commonest
from rosenblatt.features.columns.text import HashedTextFeature, TextStats
from rosenblatt.features.tokens import without_texts
from rosenblatt.features.words import pieces, term_weight, terms
from rosenblatt.io.cells import MISSING
from rosenblatt.io.column import Column
from rosenblatt.io.table import Table

ALPHABETS = [
    "abAB_01",
    "".join(map(chr, range(128))),
    " \t\n\x1c\x85\xa0\u2003\u3000\"',.’…",
    "éÉe\u0301\u0327ßẞİıǅﬁ½²Ⅷ™ﷺ",
    "ΣσςάаБё",
    "שָׁלוֹםمَرْحَبًا",
    "नमस्तेक़।தொ\u0bc6\u0bbe",
    "好吃不，！Ａ１𠀀\uf900",
    "ありがか\u3099ｶﾞカー・",
    "สวัสดีน้ำ๑ខ្មែរမြန်",
    "한국\u1112\u1161\u11abㄱ",
    "😀👍🏽\u200d\ufe0f\U0010ffff",
]


def random_texts(seed, count=120):
    random = Random(seed)
    alphabets = random.sample(ALPHABETS, random.randint(1, 5))

    def stretch():
        if random.random() < 0.03:
            return chr(random.choice([random.randrange(0xD800), random.randrange(0xE000, 0x32000)]))
        letters = random.choices(random.choice(alphabets), k=random.randint(1, 6))
        return "".join(letters) + random.choice(["", " "])

    texts = ["".join(stretch() for _ in range(random.randrange(12))) for _ in range(count)]
    marks = [
        mark.upper() + random.choice(" \x1f") * 9 for mark in random.sample(sorted(MISSING), 3)
    ]
    return random.sample([*texts, *texts[:9], *marks, "ＮＡ"], count)


def counted(text):
    return Counter(each for term in terms(text) for each in [term, *pieces(term)])


def plain_row(text, place_and_weight):
    parts = {}
    for term, count in counted(text).items():
        place, weight = place_and_weight(term)
        if weight:
            parts.setdefault(place, []).append((1 + np.log(count)) * weight)
    row = {place: np.cumsum(sorted(parts[place]))[-1] for place in sorted(parts)}
    length = math.sqrt(np.cumsum([0.0, *(x * x for x in row.values())])[-1])
    return [(place, x / length) for place, x in row.items()]


def table_of(column):
    return Table("texts", {"text": column}, np.arange(len(column.codes)))


def stats_of(column, is_bounded=False):
    stats = TextStats("text", is_bounded)
    stats.add(table_of(column))
    return stats


def rows_of(feature, column):
    X = feature.matrix(table_of(column), Counter())
    entries = list(zip(X.indices.tolist(), X.data.tolist(), strict=True))
    return [entries[a:b] for a, b in zip(X.indptr, X.indptr[1:], strict=False)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("rosenblatt.features.tokens._BYTES_AT_ONCE", 1500)
    monkeypatch.setattr("rosenblatt.features.tokens._ENTRIES_AT_ONCE", 2000)


@pytest.mark.parametrize("seed", range(30))
def test_a_column_has_the_plain_terms_and_rows_to_the_bit(seed, monkeypatch):
    most = [10**6, 150][seed % 2]
    monkeypatch.setattr("rosenblatt.features.columns.vocabulary.MAX_TERMS", most)
    texts = random_texts(seed)
    column = Column.of_text(texts)
    with limited_to(1 + seed % 3):
        named = stats_of(column.take(slice(80))).feature(2)
        rows = Counter(term for text in texts[:80] for term in counted(text))
        assert named.terms == commonest(rows, most) != []
        idf = 1 + np.log([81 / (1 + rows[term]) for term in named.terms])
        assert named.idf.tolist() == (idf * list(map(term_weight, named.terms))).tolist()

        known = {term: (place, named.idf[place]) for place, term in enumerate(named.terms)}
        hashed = HashedTextFeature("text", np.arange(61) % 7 * 0.37, [])

        def by_hash(term):
            place = zlib.crc32(term.encode()) % 61
            return place, hashed.idf[place] * term_weight(term)

        for feature, look_up in ((named, lambda term: known.get(term, (0, 0))), (hashed, by_hash)):
            expected = [plain_row(text, look_up) for text in texts]
            assert rows_of(feature, column) == expected
            assert rows_of(feature, Column.of_text(texts[10:])) == expected[10:]
            assert rows_of(feature, Column.of_text(texts[:5] * 2)) == expected[:5] * 2


@pytest.mark.parametrize("texts", [[], [""], ["", "?", ". ,"] * 50, ["unknown"] * 150])
def test_texts_without_a_known_term_give_empty_rows(texts):
    named = stats_of(Column.of_text(["two words"])).feature(2)
    for feature in (named, HashedTextFeature("text", np.zeros(8), [])):
        assert rows_of(feature, Column.of_text(texts)) == [[]] * len(texts)


def test_long_blocks_are_scaled_as_short_ones(monkeypatch):
    monkeypatch.undo()
    texts = random_texts(1, 2500)
    column = Column.of_text(texts)
    feature = stats_of(column).feature(2)
    some = [rows_of(feature, Column.of_text([text]))[0] for text in texts[::50]]
    assert rows_of(feature, column)[::50] == some


def test_vocabularies_of_parts_travel_and_add_up():
    texts = random_texts(3)
    texts.insert(50, "")
    total = TextStats("text", is_bounded=True)
    for some in (texts[:50], texts[50:51], texts[51:]):
        part = stats_of(Column.of_text(some), is_bounded=True)
        total.absorb(pickle.loads(pickle.dumps(part)))
    ours = total.feature(2)
    theirs = stats_of(Column.of_text(texts)).feature(2)
    assert ours.terms == theirs.terms and ours.idf.tolist() == theirs.idf.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_a_large_column_has_no_pieces_and_rows_of_float32(seed, monkeypatch):
    monkeypatch.setattr("rosenblatt.features.tokens.MAX_WORDS_WITH_PIECES", 100)
    texts = random_texts(seed)
    column = without_texts(Column.of_text(texts))
    assert not column.has_cells
    feature = stats_of(column).feature(2)
    rows = Counter(term for text in texts for term in set(terms(text)))
    assert feature.terms == sorted(term for term, count in rows.items() if count >= 3)
    assert feature.idf.dtype == np.float32

    known = {term: (place, float(feature.idf[place])) for place, term in enumerate(feature.terms)}
    exact = [plain_row(text, lambda term: known.get(term, (0, 0))) for text in texts]
    expected = [[(place, float(np.float32(x))) for place, x in row] for row in exact]
    assert rows_of(feature, column) == expected
    assert rows_of(feature, column.take(slice(5))) == expected[:5]
    assert rows_of(feature, Column.of_text(texts[:5])) == expected[:5]


def test_a_bounded_vocabulary_has_pieces_however_large_its_chunks_are(monkeypatch):
    texts = random_texts(0)
    usual = stats_of(Column.of_text(texts), is_bounded=True).feature(2)
    monkeypatch.setattr("rosenblatt.features.tokens.MAX_WORDS_WITH_PIECES", 100)
    assert stats_of(Column.of_text(texts), is_bounded=True).feature(2).terms == usual.terms
