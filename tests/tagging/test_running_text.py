"""From running text to sentences, words, tags and spans with offsets."""

import io
import json
import pickle
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

import rosenblatt
from rosenblatt import Segmenter, Tagger
from rosenblatt.errors import InputError

OLD_MODEL = Path(__file__).parents[1] / "promises/taggers/tagger.model"
# A bar is a cut with no space. These cuts are not Unicode's.
PHRASES = {
    "Dr. Bo|'s": "PROPN PROPN PART",
    "Ada": "PROPN",
    "The e-mail": "DET NOUN",
    "does|n't": "AUX PART",
    "can|not": "AUX PART",
    "see": "VERB",
    "Prof. Dora": "PROPN PROPN",
    "(|it|)": "PUNCT PRON PUNCT",
}


def treebank(count=80):
    """Invented sentences, each as its text, its words and its tags."""
    random = Random(0)
    slots = [list(PHRASES)[:3], ["does|n't", "can|not"], ["see"], list(PHRASES)[6:]]
    sentences = []
    for _ in range(count):
        phrases = list(map(random.choice, slots))
        marked = " ".join(phrases) + random.choice(["|.", "|;"])
        tags = [*" ".join(map(PHRASES.get, phrases)).split(), "PUNCT"]
        sentences.append((marked.replace("|", ""), marked.replace("|", " ").split(), tags))
    return sentences


def conllu(sentences, with_text, with_space_after):
    lines = []
    for text, words, tags in sentences:
        if with_text:
            lines.append(f"# text = {text}")
        end = 0
        for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            end = text.index(word, end) + len(word)
            is_joined = with_space_after and text[end : end + 1].strip()
            misc = "SpaceAfter=No" if is_joined else "_"
            lines.append(f"{number}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\t{misc}")
        lines.append("")
    return "\n".join(lines) + "\n"


def json_lines(sentences):
    records = [{"text": text, "tokens": words, "tags": tags} for text, words, tags in sentences]
    return "\n".join(map(json.dumps, records))


@pytest.fixture(scope="module")
def taggers(news, chinese):
    """A tagger for each way of cutting text."""
    texts, words, tags = zip(*treebank(), strict=True)
    parts = [["PRON", "VERB", "NOUN", "PUNCT"]] * len(chinese)
    characters = [list("我爱上海。"), list("他去北京。")] * 5
    places = [["O", "O", "B-LOC", "I-LOC", "O"]] * 10
    return {
        "learnt": Tagger().fit(words, tags, texts=texts),
        "unicode": Tagger().fit(*news()),
        "chinese": Tagger().fit(chinese, parts),
        "characters": Tagger().fit(characters, places),
    }


@pytest.fixture
def saved(cli, taggers):
    for name, tagger in taggers.items():
        rosenblatt.save(tagger, name)


def sentences_of(record):
    return [record["text"][start:end] for start, end in record["sentences"]]


@pytest.mark.parametrize("kind", ["learnt", "unicode", "chinese", "characters"])
def test_tokens_are_slices_in_order_that_cover_all_but_the_spaces(taggers, kind):
    random = Random(kind)
    pieces = [*" \t\n\r\x1c\x85\xa0\u2028\u3000\0.!?。'\"(-@,3３İß我海ก\u0301\u200d\ufe0f😀🇩\ud800"]
    pieces += ["Bo", "doesn't", "CANNOT", "Dr.", "北京", "http://a.b", "New York", " ", ". "]

    def piece():
        return random.choice(pieces) if random.random() < 0.8 else chr(random.randrange(0x110000))

    texts = ["".join(piece() for _ in range(random.randint(0, 14))) for _ in range(600)]
    tagger = taggers[kind]
    label = "NOUN" if kind in ("learnt", "chinese") else "LOC"
    for lexicon in (None, dict.fromkeys(["Bo.", "海 我", ". Bo", "n't"], label)):
        records = tagger.annotate(texts, lexicon=lexicon)
        assert [record["text"] for record in records] == texts
        for record in records:
            check_record(record)
        assert [tagger.annotate([text], lexicon=lexicon)[0] for text in texts[:40]] == records[:40]


def check_record(record):
    text = record["text"]
    offsets = record["offsets"]
    assert record["tokens"] == [text[start:end] for start, end in offsets]
    assert "".join(record["tokens"]) == "".join(text.split())
    assert all(token.split() == [token] for token in record["tokens"])
    assert all(before[1] <= after[0] for before, after in pairwise(offsets))
    assert len(record["tags"]) == len(offsets)
    assert "".join("".join(sentences_of(record)).split()) == "".join(text.split())
    for span in record["spans"]:
        assert span["text"] == text[span["start"] : span["end"]]


@pytest.mark.parametrize(
    "content",
    [conllu(treebank(), True, False), conllu(treebank(), False, True), json_lines(treebank())],
    ids=["# text", "SpaceAfter", "JSON"],
)
def test_the_cuts_are_learnt_where_the_corpus_shows_its_spacing(cli, write, content):
    assert "words as learnt" in cli("train-tagger", write("a", content), "-o", "m").out
    text = "Dr. Bo's e-mail cannot see Prof. Dora; Ada doesn't see (it)."
    record = cli("tag", "m", write("b", text), "--to", "jsonl").json
    words = "Dr. Bo 's e-mail can not see Prof. Dora ; Ada does n't see ( it ) ."
    assert record["tokens"] == words.split()
    assert sentences_of(record) == [text[:38], "Ada doesn't see (it)."]
    assert [record] == rosenblatt.load("m").annotate([text])


def test_marks_that_training_never_met_are_cut_as_unicode_cuts_them(taggers):
    (record,) = taggers["learnt"].annotate(["«Ada», [Bo]? Zed!"])
    assert record["tokens"] == "« Ada » , [ Bo ] ? Zed !".split()
    assert sentences_of(record) == ["«Ada», [Bo]?", "Zed!"]


def test_a_sentence_goes_in_and_its_spans_come_out(taggers):
    assert taggers["unicode"].annotate(["😀  Bo met Dora in New\xa0York."])[0]["spans"][-3:] == [
        {"start": 3, "end": 5, "label": "PER", "text": "Bo"},
        {"start": 10, "end": 14, "label": "PER", "text": "Dora"},
        {"start": 18, "end": 26, "label": "LOC", "text": "New\xa0York"},
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "(de Telefónica) en Madrid.|¿Qué?|Nada, 3.5 km. más.",
        'He said "Go."|"Why?" she asked.|Mr. J. Smith of the U.S. Army left…',
        "See a.com/?Q=1 now!!|Done\n|no stop\n|End",
    ],
)
def test_without_spacing_the_sentences_follow_a_rule(taggers, marked):
    (record,) = taggers["unicode"].annotate([marked.replace("|", " ")])
    assert sentences_of(record) == [sentence.strip() for sentence in marked.split("|")]


def test_tag_answers_a_line_for_each_line(cli, saved, write):
    write("a", "Bo met (Dora). Dora met Bo.\r\n\n  \nBo.")
    lines = cli("tag", "unicode", "a").out.split("\n")
    words = [[token.rpartition("/")[0] for token in line.split()] for line in lines]
    assert words == ["Bo met ( Dora ) . Dora met Bo .".split(), [], [], ["Bo", "."], []]
    assert len(cli("tag", "unicode", "a", "--to", "jsonl").out.splitlines()) == 4
    assert cli("tag", "unicode", "a", "--to", "conll").out.count("\n\n") == 3


def test_tokenized_text_and_older_models_are_cut_at_spaces_only(cli, saved, write, taggers):
    text = "Bo met (Dora). Dora met Bo."
    record = cli("tag", "unicode", write("a", text), "--tokenized", "--to", "jsonl").json
    assert record["tokens"] == text.split()
    assert [record["tags"]] == taggers["unicode"].predict([text.split()])

    # A model of the last release has no cutting.
    assert rosenblatt.load(OLD_MODEL)._model.cutting is None
    older = pickle.loads(pickle.dumps(taggers["unicode"]))
    object.__setattr__(older._model, "cutting", None)
    assert older.annotate([text]) == [record]
    assert older.partial_fit([["Bo"]], [["B-PER"]]).annotate([text])[0]["tokens"] == text.split()


def test_a_model_of_characters_cuts_text_into_characters(taggers):
    (record,) = taggers["characters"].annotate(["他爱上海。我去北京AB"])
    assert record["tokens"] == list("他爱上海。我去北京AB")
    assert record["sentences"] == [[0, 5], [5, 11]]
    assert record["spans"][0] == {"start": 2, "end": 4, "label": "LOC", "text": "上海"}


def test_one_command_on_chinese_gives_a_model_that_segments_and_tags(cli, write, chinese):
    parts = ["PRON", "VERB", "NOUN", "PUNCT"]
    sentences = [("".join(words), words, parts) for words in chinese]
    write("b", "学生们喜欢天安门。我爱机器。\n\n老师研究图书馆。\n")
    for shows_spacing in (True, False):
        cli("train-tagger", write("a", conllu(sentences, shows_spacing, False)), "-o", "m")
        assert cli("tag", "m", "b").out == (
            "学生们/PRON 喜欢/VERB 天安门/NOUN 。/PUNCT 我/PRON 爱/VERB 机器/NOUN 。/PUNCT\n\n"
            "老师/PRON 研究/VERB 图书馆/NOUN 。/PUNCT\n"
        )


def test_a_token_that_fuses_two_words_has_the_tag_of_the_first(cli, write):
    rows = ["1 Vino VERB _", "2-3 del _ _", "2 de ADP _", "3 el DET _"]
    rows += ["4 mar NOUN SpaceAfter=No", "5 . PUNCT _"]
    lines = ["{}\t{}\t_\t{}\t_\t_\t_\t_\t_\t{}\n".format(*row.split()) for row in rows]
    report = cli("train-tagger", write("a", ("".join(lines) + "\n") * 9), "-o", "m", "--json").json
    assert (report["sentences"], report["tokens"]) == (9, 45)
    out = cli("tag", "m", write("b", "Vino del mar.")).out
    assert out == "Vino/VERB del/ADP mar/NOUN ./PUNCT\n"


def test_going_on_keeps_the_cuts(taggers):
    tagger = pickle.loads(pickle.dumps(taggers["learnt"]))
    tagger.partial_fit([["Ada", "."]], [["PROPN", "PUNCT"]])
    tagger.partial_fit(
        [["gon", "na", "."]] * 9, [["VERB", "PART", "PUNCT"]] * 9, texts=["gonna."] * 9
    )
    assert tagger.annotate(["Ada cannot gonna."])[0]["tokens"] == "Ada can not gon na .".split()


@pytest.mark.parametrize("kind", ["learnt", "unicode", "chinese"])
def test_conllu_passes_the_validator(cli, saved, write, kind):
    validator = pytest.importorskip("udtools.validator")
    text = "Dr. Bo's  cafe\u0301 (#1) doesn't.\tAda_ see 北京。我爱\n\n# a = b\u2028c\n"
    cli("tag", kind, write("a", text), "--format", "text", "--confidence", "-o", "b.conllu")
    complaints = io.StringIO()
    state = validator.Validator(lang="ud", level=1, output=complaints).validate_files(["b.conllu"])
    assert state.passed(), complaints.getvalue()
    assert Path("b.conllu").read_text("utf-8").count("# sent_id") > 2


@pytest.mark.parametrize("kind", ["learnt", "unicode"])
@pytest.mark.parametrize("form", ["conllu", "jsonl", "conll", "text"])
def test_an_answer_reads_back(cli, saved, write, kind, form):
    write("a", "Ada cannot see Dr. Bo's e-mail. Bo met Dora in Oslo.\nDora met Bo.\n")
    cli("tag", kind, "a", "--to", form, "-o", "b")
    assert cli("evaluate", kind, "b", "--json").json["accuracy"] == 1
    if form in ("conllu", "jsonl"):
        assert cli("tag", kind, "b").out == Path("b").read_text("utf-8")


def test_tokens_that_were_read_get_offsets_too(cli, saved, write):
    record = cli(
        "tag", "learnt", write("a", conllu(treebank(1), False, True)), "--to", "jsonl"
    ).json
    assert record["text"] == treebank(1)[0][0]
    check_record(record)

    done = cli("tag", "unicode", write("a", '{"text": "\\"Bo", "tokens": ["``", "Bo"]}'))
    assert done.json.keys() == {"text", "tokens", "tags"} and "gets no offsets" in done.err


def test_a_segmenter_gives_offsets_and_sentences(chinese):
    (record,) = Segmenter().fit(chinese).annotate(["我爱北京。 你爱上海"])
    assert record["tokens"] == ["我", "爱", "北京", "。", " ", "你", "爱", "上海"]
    assert record["tokens"] == [record["text"][start:end] for start, end in record["offsets"]]
    assert record["sentences"] == [[0, 5], [6, 10]]


def test_bad_texts_are_named(taggers):
    with pytest.raises(InputError, match="Put a single one in a list"):
        taggers["unicode"].annotate("Bo.")
    with pytest.raises(InputError, match=r"texts\[1\] is not the words of X\[1\]"):
        Tagger().fit([["a"], ["b", "."]], [["X"], ["X", "Y"]], texts=["a", "b!"])


def test_short_paragraphs_are_not_taken_for_a_word_a_line(cli, saved, write):
    assert cli("tag", "unicode", write("a", "Bo.\n\nDora.\n")).out.startswith("Bo/B-PER ./O\n\n")


def test_a_long_row_of_flags_is_cut_between_them(taggers):
    assert taggers["unicode"].annotate(["a " + "🇳🇴" * 99])[0]["tokens"] == ["a"] + ["🇳🇴"] * 99


def test_a_first_batch_of_single_letters_does_not_settle_the_cuts():
    tagger = Tagger().partial_fit([["I"]], [["X"]]).partial_fit([["We", "go"]], [["X", "Y"]])
    assert tagger.annotate(["We go"])[0]["tokens"] == ["We", "go"]


@pytest.mark.parametrize(
    "marked",
    [
        "Dora|'s e-mail|.",
        "DORA|'S R&D|, Bo|’s",
        "(|R&D|'s|) is|n't ca|n’t",
        "l'|eau o'clock rock'n'roll",
        "St. Olav|... it|. x|-|ray",
    ],
)
def test_unicodes_cuts_yield_to_the_words_of_training(marked):
    words = "Bo 's n't l' R&D e-mail St St. ... it it. o'clock o'".split()
    tagger = Tagger().fit([words], [["X", "Y"] * 6 + ["X"]])
    (record,) = tagger.annotate([marked.replace("|", "")])
    assert record["tokens"] == marked.replace("|", " ").split()


def test_a_name_is_found_before_a_possessive(news):
    X, y = news()
    tagger = Tagger().fit([*X, ["Bo", "'s", "cat"]], [*y, ["B-PER", "O", "O"]])
    (record,) = tagger.annotate(["Dora's cat, Oslo's cat"], lexicon={"Oslo": "LOC"})
    assert [span["text"] for span in record["spans"]] == ["Dora", "Oslo"]
