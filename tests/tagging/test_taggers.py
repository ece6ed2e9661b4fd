"""``Tagger``, ``Segmenter`` and ``SequencePerceptron``."""

import pickle
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import rosenblatt
from rosenblatt import Segmenter, SequencePerceptron, Tagger
from rosenblatt.errors import InputError
from rosenblatt.tagging import decoding, features


def dicts(X):
    """The sentences with a dict of features in place of each word."""

    def token(before, word):
        return {"word": word, "upper": word.istitle(), "near": {"before": [before]}}

    return [[token(before, word) for before, word in pairwise(["", *words])] for words in X]


@pytest.fixture(params=[Tagger, Segmenter, SequencePerceptron])
def case(request, news, chinese):
    """An estimator, what it learns from, what it is asked, and the right answer."""
    X, y = news()
    if request.param is Segmenter:
        return Segmenter(), (chinese,), list(map("".join, chinese)), chinese
    X = X if request.param is Tagger else dicts(X)
    return request.param(), (X, y), X, y


def test_it_learns_and_survives_saving(case, tmp_path):
    model, data, asked, answer = case
    with pytest.raises(NotFittedError):
        model.predict(asked)
    assert model.fit(*data).predict(asked) == answer and model.score(*data) == 1
    assert model.stop_reason_ == "converged" or model.n_iter_ == model.max_iter
    rosenblatt.save(model, tmp_path / "a")
    rosenblatt.save(clone(model).fit(*data), tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    for other in (rosenblatt.load(tmp_path / "a"), pickle.loads(pickle.dumps(model))):
        assert type(other) is type(model) and other.get_params() == model.get_params()
        assert other.confidence(asked) == model.confidence(asked)
    assert cross_val_score(model, *data, cv=2).min() > 0.9


def test_batches_add_up(case):
    model, data, asked, answer = case
    for start in [*range(0, 60, 10)] * 3:
        model.partial_fit(*(part[start : start + 10] for part in data))
    assert model.predict(asked) == answer


def test_an_answer_depends_on_its_sentence_alone(case):
    model, data, asked, _ = case
    model.fit(*data)
    assert [model.confidence([each])[0] for each in asked[:9]] == model.confidence(asked)[:9]
    assert model.predict([]) == [] and model.predict([asked[0][:0]]) == [[]]
    empty = asked[0][:0]
    assert model.predict([empty, asked[1], empty])[1:] == [model.predict(asked)[1], []]


def test_going_on_keeps_the_old_and_learns_new_tags(news):
    words = ["Bo", "met", "Acme", "Inc", "."]
    tags = ["B-PER", "O", "B-ORG", "I-ORG", "O"]
    tagger = Tagger().fit(*news())
    tagger.partial_fit([words] * 20, [tags] * 20)
    assert tagger.predict([words]) == [tags] and tagger.score(*news(seed=1)) > 0.95
    with pytest.raises(InputError, match="marks spans, and the new tags do not"):
        tagger.partial_fit([["a"]], [["NOUN"]])


def test_features_beside_the_word():
    random = Random(0)
    X = [[("w", random.choice("ab")) for _ in range(5)] for _ in range(40)]
    y = [[kind.upper() * 2 for _, kind in x] for x in X]
    tagger = Tagger().fit(X, y)
    assert tagger.predict(X) == y
    with pytest.raises(InputError, match="tokens of 2 parts"):
        tagger.predict([["w"]])


def test_a_lexicon_is_obeyed_and_its_longest_phrase_wins(news):
    lexicon = {"met": "LOC", "met Bo in": "LOC", "Dora": "O"}
    tagger = Tagger().fit(*news())
    tags = tagger.predict([["Dora", "met", "Bo", "in", "Oslo", "met"]], lexicon=lexicon)
    assert tags == [["O", "B-LOC", "I-LOC", "I-LOC", "B-LOC", "B-LOC"]]


def test_a_lexicon_in_training_is_a_feature_that_the_model_keeps(tmp_path):
    random = Random(0)
    words = ["".join(random.choices("abcdefgh", k=7)) for _ in range(400)]
    X = [[word] for word in words]
    y = [["B-DRUG" if k % 2 else "O"] for k in range(400)]
    rosenblatt.save(
        Tagger(lexicon=[w.upper() for w in words[1::2]]).fit(X[:300], y[:300]), tmp_path / "m"
    )
    assert rosenblatt.load(tmp_path / "m").score(X[300:], y[300:]) > 0.95
    assert Tagger().fit(X[:300], y[:300]).score(X[300:], y[300:]) < 0.75


@pytest.mark.parametrize("kind", [Tagger, Segmenter])
def test_a_loaded_model_is_fitted_anew_with_its_lexicon(kind, news, chinese, tmp_path):
    data = news()
    lexicon = ["Oslo\tB-LOC", "met Bo", "New York LOC"]
    if kind is Segmenter:
        data = (chinese,)
        lexicon = ["北京 12 n", "iPhone手机"]
    rosenblatt.save(kind(lexicon=lexicon).fit(*data), tmp_path / "first")
    rosenblatt.save(clone(rosenblatt.load(tmp_path / "first")).fit(*data), tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_segmenting_changes_no_character(chinese):
    random = Random(0)
    model = Segmenter().fit(chinese)
    marks = [*"我们爱北京。 \t\n\u3000\x00a1.,é\u0301\u200d\ufe0f😀\ud800𠀀", "\r\n"]
    texts = ["".join(random.choices(marks, k=random.randint(0, 12))) for _ in range(1500)]
    for text, words in zip(texts, model.predict(texts, lexicon=["北京。", "a"]), strict=True):
        assert "".join(words) == text
        assert all(word.isspace() or word.split() == [word] for word in words)


def test_latin_words_digits_and_emoji_stay_whole(chinese):
    (words,) = Segmenter().fit(chinese).predict(["我爱 iPhone 15 Café 3.14 👩‍💻 北 京"])
    assert [word for word in words if word != " "] == "我 爱 iPhone 15 Café 3.14 👩‍💻 北 京".split()


def test_text_in_latin_letters_can_be_segmented_too(news):
    X, _ = news()
    assert Segmenter().fit(X).score(news(seed=1)[0]) > 0.95


def test_a_segmenters_lexicon_is_obeyed(chinese):
    (words,) = Segmenter().fit(chinese).predict(["我们爱北京。"], lexicon=["爱北 12 n"])
    assert words[1:3] == ["爱北", "京"]


def test_a_text_longer_than_a_batch(chinese):
    words = [word for sentence in chinese for word in sentence] * 180
    text = "".join(words)
    (found,) = Segmenter().fit(chinese).predict([text])
    assert (
        len(text) > decoding._TOKENS_AT_ONCE
        and found[-320:] == words[-320:]
        and "".join(found) == text
    )


def test_a_sentence_past_the_lattice_is_decoded_in_pieces(news, monkeypatch):
    monkeypatch.setattr(decoding, "_MAX_LATTICE", 9 * 7)
    (tags,) = Tagger().fit(*news()).predict([["a", "b", "c"] * 30], lexicon={"a b c": "LOC"})
    assert tags == ["B-LOC", "I-LOC", "I-LOC"] * 30


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (Tagger(), (["a b"], [["X"]]), "X must be a list of sentences, each a list of tokens"),
        (Tagger(), ([["a"]], [["X"], ["Y"]]), "X has 1 sentences, and y has 2"),
        (
            Tagger(),
            ([["a"], ["b", "c"]], [["X"], ["Y"]]),
            r"X\[1\] has 2 tokens, and y\[1\] has 1 tag",
        ),
        (Tagger(), ([["a", 5]], [["X", "Y"]]), r"X\[0\]\[1\] is 5"),
        (Tagger(), ([["a"]], [[None]]), r"y\[0\]\[0\] is None"),
        (Tagger(), ([[{"w": 1}]], [["X"]]), "use SequencePerceptron"),
        (Tagger(), ([[("a", "b"), "c"]], [["X", "Y"]]), "the first token has 2 parts"),
        (Tagger(), ([[]], [[]]), "nothing to learn from"),
        (Tagger(), ([["a"] * 1001], [list(map(str, range(1001)))]), "limit is 1,000"),
        (Tagger(max_iter=0), ([["a"]], [["X"]]), "max_iter must be"),
        (Tagger(lexicon=5), ([["a"]], [["X"]]), "lexicon must be"),
        (Segmenter(), (["我爱"],), "each a list of words"),
        (Segmenter(), ([[" "]],), "nothing to learn from"),
        (SequencePerceptron(), ([["a"]], [["X"]]), "use Tagger"),
        (
            SequencePerceptron(),
            ([[{}], [{"w": np.nan}]], [["X"], ["Y"]]),
            r"X\[1\]\[0\] has nan for 'w'",
        ),
    ],
)
def test_bad_input_is_named(model, data, message):
    with pytest.raises(InputError, match=message):
        model.fit(*data)


@pytest.mark.parametrize("unit", ["ភា", "कि", "بَ", "ｶﾞ", "\u1112\u1161\u11ab", "𑀓𑀸"])
def test_a_character_keeps_its_marks_in_any_script(unit):
    assert Segmenter().fit([["我", "你"], ["他", "她"]]).predict([unit * 2]) in (
        [[unit, unit]],
        [[unit * 2]],
    )


def test_a_first_batch_with_no_span_does_not_settle_the_scheme():
    model = Tagger().partial_fit([["hi"]], [["O"]])
    for _ in range(5):
        model.partial_fit([["New", "York", "is"], ["a", "b"]], [["B-L", "I-L", "O"], ["O", "O"]])
    assert "I-L" not in model.predict([["York"]])[0] + model.predict([["is", "York"]])[0][:1]
    assert model.predict([["New", "York"]]) == [["B-L", "I-L"]]


def test_partial_fit_heeds_new_settings(news, tmp_path):
    model = Tagger().partial_fit(*news()).set_params(margin=5).partial_fit(*news())
    rosenblatt.save(model, tmp_path / "m")
    assert rosenblatt.load(tmp_path / "m").margin == 5


def test_a_lexicon_that_matches_nothing_is_a_warning(news):
    with pytest.warns(UserWarning, match="No entry of the lexicon occurs"):
        Tagger(lexicon=["New York,LOC"]).fit(*news())


def test_a_phrase_matches_one_word_that_has_spaces(news):
    model = Tagger().fit(*news())
    sentence = [["Bo", "met", "Hà Nội", "."]]
    found = [model.predict(sentence, lexicon={"Hà Nội": tag})[0][2] for tag in ("LOC", "O")]
    assert found == ["B-LOC", "O"]


def answers_without_tables(model, X, monkeypatch):
    """A copy's confidence, where every cell is worked out anew."""
    with monkeypatch.context() as patch:
        patch.setattr(features, "_CELLS_WORTH_A_TABLE", np.inf)
        return pickle.loads(pickle.dumps(model)).confidence(X)


def test_the_tables_of_known_words_change_no_tag(news, monkeypatch):
    X, y = news(300)
    X = [[(f"{word}{k % 90}", "x" * (k // 100)) for word in words] for k, words in enumerate(X)]
    model = Tagger().fit(X[:150], y[:150])
    expected = answers_without_tables(model, X, monkeypatch)
    assert [model.confidence([words])[0] for words in X] == expected
    assert "_known_tables" in vars(model._loaded.decoder.features)
    assert model.confidence(X) == expected


def test_the_tables_of_known_characters_change_no_word(chinese, monkeypatch):
    model = Segmenter().fit([*chinese, ["ok", "。"]])
    random = Random(0)
    pieces = [*chinese[0], *chinese[1], "OK", "ok", " ", "猫", "学", "3.5"]
    texts = ["".join(random.choices(pieces, k=9)) for _ in range(60)]
    expected = answers_without_tables(model, texts, monkeypatch)
    assert [model.confidence([text])[0] for text in texts] == expected
    assert "_known_tables" in vars(model._loaded.decoder.features)
    assert model.confidence(texts) == expected


@pytest.mark.parametrize("word", ["３．１４", "Москва", "Αθήνα", "٢٠٢٤"])
def test_numbers_and_words_of_other_alphabets_stay_whole(chinese, word):
    assert word in "|".join(Segmenter().fit(chinese).predict([f"我爱{word}。"])[0])


def test_a_lexicon_matches_in_turkish_case_and_may_come_between_two_batches(tmp_path):
    X = [["İstanbul", "güzel"], ["Iğdır", "güzel"]]
    y = [["B-LOC", "O"]] * 2
    for word in ("istanbul", "ığdır"):
        tagger = Tagger(lexicon=[word]).fit(X, y)  # which would warn if nothing matched
        assert "is in the lexicon" in str(tagger.summary(top=99))
    tagger = Tagger().partial_fit(X, y).set_params(lexicon=["Oslo"]).partial_fit(X, y)
    rosenblatt.save(tagger, tmp_path / "m")
    assert rosenblatt.load(tmp_path / "m").lexicon == {"oslo": ""}
