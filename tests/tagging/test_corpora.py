"""The corpora that people have: other tools' files, and files with faults."""

import json
from itertools import chain
from pathlib import Path
from random import Random

import pytest
from seqeval.metrics import f1_score

import rosenblatt
from rosenblatt import Segmenter, Tagger
from rosenblatt.errors import InputError


def lines_of(X, y, line="{w} {t}\n", before="", after="\n"):
    """Write a ``line`` for each token, with its number ``n``, word ``w`` and tag ``t``."""
    pieces = []
    for words, tags in zip(X, y, strict=True):
        tokens = enumerate(zip(words, tags, strict=True), 1)
        pieces += [before, *(line.format(n=n, w=w, t=t) for n, (w, t) in tokens), after]
    return "".join(pieces)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(scope="module")
def tagger(news):
    return Tagger().fit(*news())


@pytest.fixture
def model(cli, tagger):
    rosenblatt.save(tagger, "news.model")
    return "news.model"


@pytest.fixture
def check_learns_news(cli, news, tagger):
    """Check that training on some files gives the model of the clean sentences."""

    def check(*arguments):
        done = cli("train-tagger", *arguments, "-o", "m", "--json")
        X, _ = news()
        assert done.json["tokens"] == sum(map(len, X))
        assert rosenblatt.load("m").confidence(X) == tagger.confidence(X)
        return done

    return check


# Long sequences


@pytest.mark.parametrize("stop", [".", "then"])
def test_sentences_with_no_blank_line_are_learnt_in_pieces(cli, write, news, stop):
    write("a", lines_of(*news(400), after="").replace(". O", f"{stop} O"))
    write("b", lines_of(*news(seed=1)).replace(". O", f"{stop} O"))
    report = cli("train-tagger", "a", "--test", "b", "--json", "-o", "m", "--epochs", 2).json
    assert report["test_f1"] > 0.97
    assert cli("evaluate", "m", "a", "--json").json["f1"] > 0.97


def test_a_segmenters_text_on_one_line_is_learnt_in_pieces(chinese):
    segmenter = Segmenter(max_iter=2).fit([list(chain.from_iterable(chinese))])
    assert segmenter.score(chinese) == 1 and segmenter.n_updates_ > 2


def test_no_piece_starts_within_a_span():
    words = ["a", "New", ".", "York"] * 100
    tags = ["O", "B-LOC", "I-LOC", "I-LOC"] * 100
    assert Tagger().fit([words], [tags]).predict([words]) == [tags]


# Columns


@pytest.mark.parametrize(
    "comment", ["# id a1\tdomain=xx\n", "# id a1 domain=xx\n", "# source web 2020\n"]
)
def test_a_comment_with_as_many_cells_as_a_token(check_learns_news, write, news, comment):
    check_learns_news(write("a", lines_of(*news(), "{w} _ _ {t}\n", comment)))


MISC = "{n}\t{w}\t_\tX\t_\t_\t0\tdep\t_\t"


@pytest.mark.parametrize("label", ["misc", "misc:name"])
@pytest.mark.parametrize("outside", ["|name=O", ""])
def test_spans_in_misc(cli, check_learns_news, write, news, label, outside):
    content = lines_of(*news(), MISC + "Lang=no|SpaceAfter=No|name={t}\n").replace(
        "|name=O", outside
    )
    check_learns_news(write("a", content), "--label", label)

    cli("tag", "m", write("b", lines_of([["Bo", "met"]], ["XX"], MISC + "_\n")), "-o", "c")
    assert [line.split("\t")[9] for line in Path("c").read_text().split("\n")[:2]] == [
        "name=B-PER",
        "name=O",
    ]
    assert cli("evaluate", "m", "c", "--json").json["f1"] == 1


def test_our_own_spans_in_misc_read_back(cli, model, check_learns_news, write, news):
    write("a", lines_of(*news(), MISC + "SpaceAfter=No\n"))
    for flags in ([], ["--label", "misc"]):
        cli("tag", model, "a", "-o", "b", "--force", "--confidence", *flags)
        check_learns_news("b", "--label", "misc")


def test_two_attributes_with_spans_must_be_told_apart(refused, write, news):
    write("a", lines_of(*news(), MISC + "Chunk={t}|name={t}\n"))
    assert "'Chunk', 'name'" in refused("train-tagger", "a", "--label", "misc")


@pytest.mark.parametrize("slip", ["o", "0", "b-PER", "B_PER", "PER", "B"])
def test_one_slip_among_span_tags_is_an_error_with_its_line(refused, model, write, news, slip):
    X, y = news(70)
    y[60][1] = slip
    line = sum(len(tags) + 1 for tags in y[:60]) + 2
    write("a", lines_of(X, y))
    for command in (["train-tagger"], ["evaluate", model], ["train-tagger", "--from", model]):
        assert f"a, line {line}: the tag '{slip}'" in refused(*command, "a")
    with pytest.raises(InputError, match=r"y\[60\]\[1\]: the tag"):
        Tagger().fit(X, y)


@pytest.mark.parametrize("flags", [[], ["--confidence"]])
def test_conlleval_can_score_the_answer(cli, model, write, news, flags):
    X, y = news(20, seed=1)
    y[0][0] = "B-LOC"
    write("a", lines_of(X, y, "{w} NN I-NP {t}\n", "-DOCSTART- -X- -X- O\n\n"))
    rows = [line.split(" ") for line in cli("tag", model, "a", *flags).out.splitlines() if line]
    # conlleval wants one width, and takes the last two columns for the truth and the answer.
    assert len(set(map(len, rows))) == 1
    f1 = f1_score([[row[-2] for row in rows]], [[row[-1] for row in rows]])
    assert 0.9 < f1 == pytest.approx(cli("evaluate", model, "a", "--json").json["f1"])


def test_several_files_are_one_corpus(cli, refused, check_learns_news, write, news):
    X, y = news()
    write("part-2", lines_of(X[:20], y[:20]).rstrip())
    write("part-10", json_lines({"tokens": X[k], "tags": y[k]} for k in range(20, 60)))
    check_learns_news("part-2", "part-10")
    check_learns_news("part-*")
    assert cli("evaluate", "m", "part-*", "--json").json["sentences"] == 60
    assert "would destroy" in refused("train-tagger", "part-*", "-o", "part-10")


# Words with their tags


@pytest.mark.parametrize(
    "token", ["{w}/{t} ", "{w}_{t} ", "{w}|{t} ", "{w}/{t}\n", "{w}/{t}/0.93 "]
)
def test_words_with_their_tags(check_learns_news, write, news, token):
    check_learns_news(write("a", lines_of(*news(), token)))


def test_the_tag_is_after_the_last_slash(cli, refused, write):
    write("a", "1/2/m [中央/n 电台/n]nt //w\n[/w 好/a ]/w\n")
    assert cli("train-tagger", "a", "--json", "-o", "m").json["tags"] == ["a", "m", "n", "w"]
    tokens = json.loads(cli("tag", "m", "a", "--to", "jsonl").out.splitlines()[0])["tokens"]
    assert tokens == ["1/2", "中央", "电台", "/"]
    assert cli("train-tagger", "a", "--segment", "--json").json["tokens"] == 7
    write("b", "a/X b/Y c/X\n" * 9 + "a/X b c/X\n")
    assert "b, line 10: 'b' is not a word with a tag" in refused("train-tagger", "b")


# Annotation tools


def texts_with_spans(X, y):
    """Each sentence's text, with its spans as (start, end, label)."""
    for words, tags in zip(X, y, strict=True):
        text = ""
        spans = []
        for word, tag in zip(words, tags, strict=True):
            if text and word != ".":
                text += " "
            start = spans.pop()[0] if tag[0] == "I" else len(text)
            text += word
            if tag != "O":
                spans.append((start, len(text), tag[2:]))
        yield text, spans


def doccano(text, spans):
    return {"id": 1, "text": text, "label": spans, "Comments": []}


def doccano_with_relations(text, spans):
    entities = [{"id": 1, "label": c, "start_offset": a, "end_offset": b} for a, b, c in spans]
    return {"text": text, "entities": entities, "relations": []}


def prodigy(text, spans):
    spans = [{"start": a, "end": b, "token_start": 0, "label": c} for a, b, c in spans]
    tokens = [{"text": word, "start": 0} for word in text.replace(".", " .").split()]
    return {"text": text, "tokens": tokens, "spans": spans, "answer": "accept"}


def label_studio_short(text, spans):
    values = [{"start": a, "end": b, "text": text[a:b], "labels": [c]} for a, b, c in spans]
    return {"text": text, "id": 1, "ner": values}


def label_studio(text, spans):
    results = [{"type": "labels", "value": each} for each in label_studio_short(text, spans)["ner"]]
    results.append({"type": "choices", "value": {"choices": ["news"]}})
    annotations = [
        {"result": results, "was_cancelled": False},
        {"result": [], "was_cancelled": True},
    ]
    return {"id": 1, "data": {"body": text}, "annotations": annotations, "predictions": []}


def spacy(text, spans):
    return [text, {"entities": spans}]


def indented(records):
    return json.dumps(records, indent=2)


@pytest.mark.parametrize(
    ("record", "dump"),
    [
        (doccano, json_lines),
        (doccano_with_relations, json_lines),
        (prodigy, json_lines),
        (label_studio, json.dumps),
        (label_studio_short, indented),
        (spacy, json.dumps),
    ],
)
def test_the_files_of_annotation_tools(cli, check_learns_news, write, news, record, dump):
    examples = list(texts_with_spans(*news()))
    done = check_learns_news(write("a", dump([record(*example) for example in examples])))
    assert "inside a word" not in done.err
    assert cli("evaluate", "m", "a", "--json").json["f1"] == 1
    answers = map(json.loads, cli("tag", "m", "a").out.splitlines())
    for answer, (_, spans) in zip(answers, examples, strict=True):
        assert [(span["start"], span["end"], span["label"]) for span in answer["spans"]] == spans


def test_what_an_annotator_did_not_accept_is_left_out(check_learns_news, write, news):
    examples = list(texts_with_spans(*news()))
    rejected = prodigy("Bo met", [(3, 6, "PER")]) | {"answer": "reject"}
    write("a", json_lines([rejected, *(prodigy(*example) for example in examples)]))
    assert "Left out 1 record of a (first on line 1)" in check_learns_news("a").err
    unseen = {"data": {"body": "Bo met"}, "annotations": []}
    write("a", json.dumps([unseen, *(label_studio(*example) for example in examples)]))
    assert "Left out 1 record" in check_learns_news("a").err


def test_spans_that_end_inside_a_word_are_counted_and_their_cuts_learnt(cli, write):
    records = [doccano("We met Bo.", [(6, 9, "PER"), (7, 8, "X")])]
    records += [
        doccano(f"{name}'s dog ran.", [(0, len(name), " PER")]) for name in ["Bo", "Ada"] * 6
    ]
    done = cli("train-tagger", write("a", json_lines(records)), "-o", "m")
    assert "inside a word, which is cut there: 12 spans of a (first on line 2)" in done.err
    assert "Left out 1 span of a (first on line 1)" in done.err
    assert cli("tag", "m", write("b", "Dora's dog")).out == "Dora/B-PER 's/O dog/O\n"


@pytest.mark.parametrize(
    ("text", "start"),
    [("😀😀 Hi Dora met us", 8), ("😀😀 Hi Dora met us", 6), ("a\r\nb\r\nHi Dora met us", 7)],
)
def test_offsets_as_a_browser_counts_them(cli, write, text, start):
    write("a", json_lines([doccano(text, [(start, start + 4, "PER")])] * 5))
    assert "inside a word" not in cli("train-tagger", "a", "-o", "m").err
    assert [span["text"] for span in rosenblatt.load("m").annotate([text])[0]["spans"]] == ["Dora"]


@pytest.mark.parametrize(
    ("text", "start"), [("😀好，在北京玩吧", 4), ("😀我在北京玩吧", 4), ("😀我在北京玩吧", 3)]
)
def test_offsets_in_a_script_without_spaces_are_read_by_the_other_records(cli, write, text, start):
    plain = doccano("他去北京了", [(2, 4, "LOC")])
    write("a", json_lines([plain, doccano(text, [(start, start + 2, "LOC")])] * 5))
    cli("train-tagger", "a", "-o", "m")
    assert [span["text"] for span in rosenblatt.load("m").annotate([text])[0]["spans"]] == ["北京"]


@pytest.mark.parametrize("units", [1, 2])
def test_a_doubtful_record_is_counted_as_the_rest_of_its_file(cli, write, units):
    clear = doccano("😀 Dora met us", [(units + 1, units + 5, "PER")])
    doubtful = doccano("😀好，在北京玩吧", [(units + 3, units + 5, "LOC")])
    unmarked = doccano("😀我去上海看看", [(units + 2, units + 4, "LOC")])
    write("a", json_lines([clear, doubtful, unmarked] * 5))
    cli("train-tagger", "a", "-o", "m")
    records = rosenblatt.load("m").annotate([doubtful["text"], unmarked["text"]])
    assert [span["text"] for record in records for span in record["spans"]] == ["北京", "上海"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (doccano("Bo", [(0, 5, "PER")]), "the span from 0 to 5 is no part of its text"),
        (doccano("Bo", [(0, 2)]), "'[0, 2]' is no span"),
        (
            doccano("Bo", [{"start": 0, "end": 1, "label": "A", "text": "Bo"}]),
            "the span from 0 to 1 covers 'B'",
        ),
        (doccano("Bo", "PER"), "there is no list of spans"),
        (doccano(None, []), 'there is no "text"'),
    ],
)
def test_a_bad_span_is_named_with_its_line(refused, write, record, message):
    write("a", json_lines([doccano("Bo met", [(0, 2, "PER")]), record]))
    assert f"a, line 2: {message}" in refused("train-tagger", "a")


def test_labels_of_whole_texts_are_pointed_to_train(refused, write):
    assert "rosenblatt train'" in refused(
        "train-tagger", write("a", json_lines([doccano("Good", ["pos"])]))
    )


# Hugging Face, and lists


def test_hugging_faces_records_and_tags_that_are_numbers(cli, refused, write, news):
    X, y = news()
    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    numbers = [[8 + names.index(tag) for tag in tags] for tags in y]
    records = [
        {
            "id": "0",
            "tokens": X[k],
            "pos_tags": [len(word) for word in X[k]],
            "ner_tags": numbers[k],
        }
        for k in range(60)
    ]
    assert "under 'ner_tags'" in cli("train-tagger", write("a", json_lines(records)), "-o", "m").err
    assert json.loads(cli("tag", "m", "a").out.splitlines()[0])["tags"] == numbers[0]
    assert rosenblatt.load("m").predict(X) == Tagger().fit(X, numbers).predict(X) == numbers
    assert rosenblatt.load("m").classes_.tolist() == [8, 9, 10, 11, 12]

    cli("train-tagger", "a", "--label", "pos_tags", "-o", "m")
    assert cli("evaluate", "m", "a", "--json").json["per_class"]["4"]["recall"] == 1
    assert "has the keys 'id', 'tokens'" in refused("train-tagger", "a", "--label", "upos")


@pytest.mark.parametrize(
    "content",
    [
        '["Bo met Dora.", "Dora met Bo."]',
        '[\n  {"text": "Bo met Dora."},\n  {"tokens": ["Dora", "met", "Bo", "."]}\n]\n',
        '[["Bo", "met", "Dora", "."], ["Dora", "met", "Bo", "."]]',
        '["Bo", "met", "Dora", "."]\n["Dora", "met", "Bo", "."]\n',
        '{\n "text": "Bo met Dora."\n}\n{\n "text": "Dora met Bo."\n}',
    ],
)
def test_a_list_in_json_is_read(cli, model, write, content):
    assert cli("tag", model, write("a", content), "--to", "text").out == (
        "Bo/B-PER met/O Dora/B-PER ./O\nDora/B-PER met/O Bo/B-PER ./O\n"
    )


def test_text_with_brackets_is_no_list_and_a_broken_list_is_named(cli, refused, model, write):
    for text in ("[1] Bo met Dora.", '["Bo" met Dora]', '["Bo"] met Dora'):
        assert cli("tag", model, write("a", text)).out.startswith("[/")
    assert "a, line 3: this is not JSON" in refused("tag", model, write("a", '[\n"a b",\n"c" "d"]'))


# Going on


def names_corpus(count, seed):
    """Sentences in which only the word before tells a person from a place, and not always."""
    random = Random(seed)
    X = []
    y = []
    for _ in range(count):
        name = "".join(random.choices("abcdefgh", k=5)).title()
        before = random.choice(["met", "in", "saw", "near", "The"])
        kinds = {"met": ["B-PER"], "in": ["B-LOC"]}.get(before, ["B-PER", "B-LOC", "O"])
        X.append([random.choice(["We", "They", "I"]), before, name, "."])
        y.append(["O", "O", random.choice(kinds), "O"])
    return X, y


def test_one_sentence_with_a_new_type_leaves_the_old_types_alone(cli, write):
    cli("train-tagger", write("a", lines_of(*names_corpus(600, 0))), "-o", "old")
    write("b", "We O\nsaw O\nAcme B-ORG\n. O\n")
    cli("train-tagger", "b", "--from", "old", "-o", "new")
    old, new = map(rosenblatt.load, ["old", "new"])
    X, y = names_corpus(600, 1)
    assert new.predict([["We", "saw", "Acme", "."]]) == [["O", "O", "B-ORG", "O"]]
    assert not any("B-ORG" in tags for tags in new.predict(X))
    assert new.score(X, y) > old.score(X, y) - 0.005


def test_as_many_passes_of_partial_fit_as_the_docs_say_learn_corrections():
    tagger = Tagger().fit(*names_corpus(600, 0))
    X, y = names_corpus(600, 1)
    wrong = [k for k, tags in enumerate(tagger.predict(X)) if tags != y[k]][:100]
    X = [X[k] for k in wrong]
    y = [y[k] for k in wrong]
    scores = [tagger.partial_fit(X, y).score(X, y) for _ in range(8)]
    assert scores[0] < 0.8 and scores[-1] > 0.95
    docs = Path(__file__).parents[2].joinpath("docs/tagging.md").read_text("utf-8")
    assert "call it 8 times" in " ".join(docs.split())


def test_tokens_with_several_marks_are_refused(refused, write):
    assert "several '/'" in refused("train-tagger", write("a", "I/i/PRON ran/run/VERB"))
    assert "several '|'" in refused("train-tagger", write("a", "我|爱|北京"), "--segment")


def test_the_text_to_tag_may_stand_under_any_key(cli, refused, model, write):
    write("a", '{"text": "A title", "body": "Bo."}')
    record = cli("tag", model, "a", "--word", "body", "--label", "names").json
    assert (record["text"], record["names"]) == ("A title", ["B-PER", "O"])
    assert record["offsets"] == [[0, 2], [2, 3]]
    assert "another part of the answer" in refused("tag", model, "a", "--label", "text")


@pytest.mark.parametrize("renamed", [{}, {"O": "other", "B-PER": "name", "I-PER": "name"}])
def test_our_own_conllu_is_a_corpus_with_no_flag(cli, write, news, renamed):
    X, y = news()
    y = [[renamed.get(tag, "place") if renamed else tag for tag in tags] for tags in y]
    rosenblatt.save(Tagger().fit(X, y), "first.model")
    cli("tag", "first.model", write("a", "\n".join(map(" ".join, X))), "-o", "a.conllu")
    cli("train-tagger", "a.conllu", "-o", "m")
    assert rosenblatt.load("m").predict(X) == y


@pytest.mark.parametrize("texts", [["Bo met Dora.", None], [None, "Bo met Dora."], ["Bo met", 3.5]])
def test_a_list_with_a_gap_among_its_texts_is_refused(refused, write, model, tagger, texts):
    place = [isinstance(text, str) for text in texts].index(False)
    write("a", json.dumps(texts, indent=1))
    assert f"a, line {place + 2}: " in refused("tag", model, "a", "-o", "b")
    with pytest.raises(InputError, match=rf"texts\[{place}\] is {texts[place]}"):
        tagger.annotate(texts)


@pytest.mark.parametrize("tag", ["NOUN", "3"])
def test_a_file_of_spans_and_one_of_plain_tags_are_no_corpus(refused, write, news, tag):
    write("a", lines_of(*news()))
    write("b", lines_of(*news(), line="{w} " + tag + "\n"))
    message = refused("train-tagger", "b", "a")
    assert f"a has spans, such as 'B-PER', and b has plain tags, such as '{tag}'" in message


def test_columns_with_another_corpus_s_tags_are_columns(cli, write, model, news):
    X, y = news(5)
    write("a", lines_of(X, y, line="{w} NN I-NP\n"))
    lines = cli("tag", model, "a").out.split("\n")
    assert lines[0] == f"{X[0][0]} NN I-NP {y[0][0]}"


@pytest.mark.parametrize(
    ("text", "n_tokens"),
    [("Oslo\n\n(Dora)\n\nBo,\n", 6), ("Bo met\nDora met\n\nBo told\nAda met\n", 8)],
)
def test_short_paragraphs_and_verses_are_text(cli, write, model, text, n_tokens):
    assert cli("tag", model, write("a", text)).out.count("/") == n_tokens
