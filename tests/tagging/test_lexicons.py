"""A lexicon that is obeyed, and full-width forms."""

from pathlib import Path
from random import Random

import pytest

from rosenblatt import Segmenter, Tagger
from rosenblatt.tagging import obeying


@pytest.fixture(scope="module")
def campus():
    random = Random(0)
    slots = ["北京大学 老师 大学生 我们", "的 喜欢 研究", "大学生 机器 学习 生命 北京 北京大学"]
    return [[random.choice(words.split()) for words in slots] for _ in range(120)]


@pytest.fixture(scope="module")
def segmenter(campus):
    return Segmenter().fit(campus)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("大学", "北京大学|的|大学生"),
        ("北京,学生,生", "北京大学|的|大学生"),
        ("的大", "北京大学|的|大学生"),
        ("大学", "老师|的|大学"),
        ("研究生,生命", "我们|研究|生命"),
        ("机器 学习", "我们|研究|机器学习"),
        ("机器 学习", "我们|研究|机器| |学习"),
        ("机器 学习 30 n", "我们|研究|机器学习"),
        ("机器学习 nz 3 vn 1", "我们|研究|机器学习"),
        ("机器 15\t", "我们|研究|机器15"),
        ("Ｃ++", "我们|研究|C++"),
    ],
)
def test_an_entry_is_kept_whole_and_cuts_no_better_word(segmenter, entries, expected):
    text = expected.replace("|", "")
    assert segmenter.predict([text], lexicon=entries.split(",")) == [expected.split("|")]


def test_a_segmenters_own_words_change_nothing(segmenter, campus):
    texts = list(map("".join, campus))
    words = {word for sentence in campus for word in sentence}
    assert segmenter.predict(texts, lexicon=words) == campus


def test_a_phrase_matches_a_model_of_characters():
    X = [list("我爱北京"), list("他去东京")] * 5
    y = [["O", "O", "B-LOC", "I-LOC"]] * 10
    tagger = Tagger().fit(X, y)
    lexicon = ["上海\tLOC", "A1\tLOC"]
    assert tagger.predict([list("上海爱A1")], lexicon=lexicon) == [
        ["B-LOC", "I-LOC", "O", "B-LOC", "I-LOC"]
    ]
    assert "is in the lexicon" in str(Tagger(lexicon=["北京\tLOC"]).fit(X, y).summary(top=99))


def test_a_phrase_matches_however_the_text_is_cut(news, campus):
    tagger = Tagger().fit(*news())
    lexicon = {"AT&T": "LOC", "Ste. Marie": "LOC", "notable": "LOC"}
    (record,) = tagger.annotate(["Bo met AT&T in Ste. Marie."], lexicon=lexicon)
    assert record["tokens"] == ["Bo", "met", "AT&T", "in", "Ste.", "Marie", "."]
    assert [span["text"] for span in record["spans"]] == ["Bo", "AT&T", "Ste. Marie"]
    assert len(record["sentences"]) == 1
    assert tagger.predict([["AT", "&", "T"]], lexicon=lexicon) == [["B-LOC", "I-LOC", "I-LOC"]]
    sentence = [["Bo", "not", "able"]]
    assert tagger.confidence(sentence, lexicon=lexicon) == tagger.confidence(sentence)

    tagger = Tagger().fit(campus, [["A", "B", "C"]] * len(campus))
    (record,) = tagger.annotate(["北京大学的机器学习"], lexicon={"机器学": "A", "大学": "C"})
    assert record["tokens"] == ["北京大学", "的", "机器学", "习"] and record["tags"][2] == "A"


@pytest.mark.parametrize("kind", [list, set, "file"])
def test_a_lexicon_is_prepared_once_and_again_when_it_changes(campus, kind, tmp_path, monkeypatch):
    segmenter = Segmenter(max_iter=2).fit(campus)
    readings = []
    read_entries = obeying.read_entries
    monkeypatch.setattr(obeying, "read_entries", lambda x: readings.append(1) or read_entries(x))
    lexicon = tmp_path / "l" if kind == "file" else kind()
    for word in ("的机", "机器"):
        if isinstance(lexicon, Path):
            lexicon.write_text(word, "utf-8")
        else:
            lexicon.clear()
            (lexicon.append if kind is list else lexicon.add)(word)
        for _ in range(3):
            assert word in segmenter.predict(["老师的机器"], lexicon=lexicon)[0]
    assert len(readings) == 2


@pytest.mark.parametrize("trained_on", ["２００１年 Ａ股 ５％", "2001年 A股 5%"])
def test_full_width_forms_are_cut_and_tagged_alike(trained_on):
    X = [["在", word, "的", "年", "股"] for word in trained_on.split()] * 3
    texts = ["在２００１年的Ａ股５％", "在2001年的A股5%"]
    segmenter = Segmenter().fit(X)
    wide, narrow = segmenter.confidence(texts)
    assert wide == narrow
    assert segmenter.predict(texts)[0][:2] == ["在", "２００１年"]

    wide, narrow = Tagger().fit(X, [list("ABCDD")] * 9).annotate(texts, confidence=True)
    assert (wide["offsets"], wide["confidence"]) == (narrow["offsets"], narrow["confidence"])
