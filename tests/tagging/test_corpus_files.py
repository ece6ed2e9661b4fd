"""``train-tagger``, ``tag``, ``evaluate`` and ``inspect``, on files as people have them."""

import gzip
import json
import sys
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

import rosenblatt
from rosenblatt.common.options import CorpusOptions
from rosenblatt.common.progress import Progress
from rosenblatt.tagging import files


def columns(X, y, line="{w} {t}\n", before="", after="\n"):
    """Write a ``line`` for each token, with its number ``n``, word ``w`` and tag ``t``."""
    pieces = []
    for words, tags in zip(X, y, strict=True):
        pieces.append(before)
        for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            pieces.append(line.format(n=number, w=word, t=tag))
        pieces.append(after)
    return "".join(pieces)


CONLLU = "{n}\t{w}\t_\t{t}\tXX\t_\t0\tdep\t_\t_\n"
RANGE = "1-2\tab" + "\t_" * 8 + "\n"
EMPTY_NODE = "9.1\tis\t_\tAUX" + "\t_" * 6 + "\n"
FORMS = {
    "spaces": lambda X, y: columns(X, y),
    "aligned": lambda X, y: columns(X, y, "{w:12} POS   {t} \n"),
    "a lone tab": lambda X, y: columns(X, y, "{w}\t{t}\n", after="\t\n"),
    "CRLF and a BOM": lambda X, y: "\ufeff" + columns(X, y).replace("\n", "\r\n"),
    "no last blank line": lambda X, y: columns(X, y, after="\n\n").rstrip(),
    "documents": lambda X, y: columns(X, y, "{w} P C {t}\n", "-DOCSTART- -X- -X- O\n\n"),
    "comments": lambda X, y: columns(X, y, "{w}\t{t}\n", "# id = 5\n"),
    "numbered": lambda X, y: columns(X, y, "{n}\t{w}\t{t}\t-\t-\n", "# text = a\tb\n"),
    "CoNLL-U": lambda X, y: columns(X, y, CONLLU, f"# sent_id = 1\n{RANGE}", f"{EMPTY_NODE}\n"),
    "JSON Lines": lambda X, y: "\n".join(
        json.dumps({"id": 1, "tokens": a, "tags": b}) for a, b in zip(X, y, strict=True)
    ),
    "gzip": lambda X, y: gzip.compress(columns(X, y).encode()),
    "UTF-16": lambda X, y: columns(X, y).encode("utf-16"),
}


def put(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.fixture
def model(cli, news):
    assert cli("train-tagger", put("news.txt", columns(*news())), "-o", "m").code == 0
    return "m"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_pythons_model(cli, news, form, monkeypatch):
    monkeypatch.setattr("rosenblatt.io.source._HEAD_BYTES", 256)
    monkeypatch.setattr(files, "_CHARACTERS_AT_ONCE", 500)
    X, y = news()
    put("a", FORMS[form](X, y))
    report = cli("train-tagger", "a", "-o", "m", "--test", "a", "--json").json
    assert (report["sentences"], report["tokens"], report["test_f1"]) == (60, sum(map(len, X)), 1)
    assert report["tags"] == ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]
    assert rosenblatt.load("m").confidence(X) == rosenblatt.Tagger().fit(X, y).confidence(X)
    lines = cli("tag", "m", "a", "--to", "jsonl").out.splitlines()
    answers = [(record["tokens"], record["tags"]) for record in map(json.loads, lines)]
    assert answers == list(zip(X, y, strict=True))
    assert cli("evaluate", "m", "a", "--json").json["f1"] == 1


def test_conllu_changes_only_in_the_tags_column(cli, news):
    X, y = news()
    y = [[tag[-3:] for tag in tags] for tags in y]
    right = FORMS["CoNLL-U"](X, y).replace("\n", "\r\n")
    cli("train-tagger", put("a", right), "-o", "m")
    put("b", FORMS["CoNLL-U"](X, [["_"] * len(x) for x in X]).replace("\n", "\r\n"))
    cli("tag", "m", "b", "-o", "c.conllu.gz")
    assert gzip.decompress(Path("c.conllu.gz").read_bytes()).decode() == right
    first_token = cli("tag", "m", "b", "--confidence").out.splitlines()[2]
    assert first_token.split("\t")[9].startswith("Confidence=0.")
    assert cli("evaluate", "m", "a", "--json").json["f1"] is None


def test_an_answer_has_the_form_of_its_input(cli, model):
    def tagged(text, *flags):
        return cli("tag", model, "-", *flags, stdin=text.encode()).out

    assert (
        tagged("Bo met Dora .\n\n# Bo .") == "Bo/B-PER met/O Dora/B-PER ./O\n\n#/O Bo/B-PER ./O\n"
    )
    assert tagged("Bo .\nDora .\n") == "Bo/B-PER ./O\nDora/B-PER ./O\n"
    assert tagged("Bo\n.\n\nDora\n.\n") == "Bo B-PER\n. O\n\nDora B-PER\n. O\n"
    assert tagged("Bo O\r\n. O\r\n") == "Bo O B-PER\r\n. O O\r\n"
    assert tagged("Bo .\n", "--to", "conll") == "Bo\tB-PER\n.\tO\n\n"
    assert json.loads(tagged('{"id": 7, "text": "Bo ."}'))["tags"] == ["B-PER", "O"]
    assert tagged("\n") == "\n"
    assert tagged("Bo .\n", "-o", "-") == "Bo/B-PER ./O\n" and not Path("-").exists()


def test_nothing_to_tag_is_no_fault(cli, model, refused):
    done = cli("tag", model, "-")
    assert (done.code, done.out, done.err) == (0, "", "note: standard input is empty.\n")
    assert "is empty" in refused("evaluate", model, "-")


@pytest.mark.parametrize("form", ["spaces", "UTF-16", "gzip"])
def test_a_pipe_is_answered_while_it_comes(cli, model, news, form, monkeypatch):
    monkeypatch.setattr("rosenblatt.io.source._HEAD_BYTES", 1024)
    monkeypatch.setattr(files, "_CHARACTERS_AT_ONCE", 2_000)
    content = Path(put("a", FORMS[form](*news(400)))).read_bytes()
    expected = cli("tag", model, "a").out
    answers = []
    monkeypatch.setattr(
        "rosenblatt.cli.tagging.print_data",
        lambda text: answers.append((text, sys.stdin.buffer.tell())),
    )
    assert cli("tag", model, "-", stdin=content).code == 0
    assert "".join(text for text, _ in answers) == expected
    assert (answers[0][1] < len(content) / 2) == (form != "gzip")


def test_a_line_longer_than_a_block(cli, model):
    assert cli("tag", model, put("a", "Bo met Dora . " * 6_000)).out.count("Dora/B-PER") == 6_000
    assert len(cli("tag", model, put("a", "x" * 100_001)).out) > 100_001


def test_tag_holds_a_chunk_at_a_time(news, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHARACTERS_AT_ONCE", 20_000)
    path = tmp_path / "a"
    path.write_text(columns(*news()) * 60, "utf-8")
    reader = files.CorpusReader("tagger", CorpusOptions(), print)
    sizes = [len(chunk.corpus.words) for chunk in reader.chunks(str(path), Progress())]
    assert len(sizes) > 9 and max(sizes[1:]) < 3000


def test_other_columns_are_features_only_if_named(cli, refused):
    X = [["w"] * 4] * 40
    y = [[f"T{n >> k & 1}" for k in range(4)] for n in range(40)]
    put("a", columns(X, y, "{w} x{t} {t}\n"))
    named = cli("train-tagger", "a", "--test", "a", "--json", "--features", 2, "-o", "m").json
    unnamed = cli("train-tagger", "a", "--test", "a", "--json").json
    assert named["test_accuracy"] == 1 > 0.7 > unnamed["test_accuracy"]
    assert cli("tag", "m", put("b", "w xT1\nw xT0\n")).out == "w xT1 T1\nw xT0 T0\n"
    assert "needs 1 more column" in refused("tag", "m", put("c", "w\n\nw\n"))


def test_going_on_from_a_model(cli, model, news):
    put("more.txt", "Bo B-PER\nmet O\nAcme B-ORG\n. O\n\n" * 5)
    flags = ["--from", model, "-o", model, "--test", "news.txt", "--json"]
    assert cli("train-tagger", "more.txt", *flags).json["test_f1"] > 0.9
    assert "Acme/B-ORG" in cli("tag", model, put("a", "Dora met Acme .")).out


def test_a_lexicon_file(cli, refused, model):
    put("a", "Bo met New Town in Dora")
    out = cli(
        "tag", model, "a", "--lexicon", put("l", "\ufeffNew Town\tPER\r\n\r\nDora LOC\r\n")
    ).out
    assert "New/B-PER Town/I-PER in/O Dora/B-LOC" in out
    assert "l, line 2: 'Oslo' has the tag 'CITY'" in refused(
        "tag", model, "a", "--lexicon", put("l", "a\tO\nOslo\tCITY")
    )
    assert "'New York' has no tag" in refused("tag", model, "a", "--lexicon", put("l", "New York"))


@pytest.mark.parametrize("form", ["text", "words", "numbered", "JSON Lines"])
def test_segmenting(cli, chinese, form):
    tags = [["O"] * len(words) for words in chinese]
    own = {"text": "\n".join(map("  ".join, chinese)), "words": columns(chinese, tags, "{w}\n")}
    put("a", own.get(form) or FORMS[form](chinese, tags))
    report = cli("train-tagger", "a", "--segment", "-o", "m", "--test", "a", "--json").json
    assert report["tokens"] == 320
    assert cli("evaluate", "m", "a", "--json").json["f1"] == 1
    put("b", "我们爱北京。\n\n你研究\tGPT 4。\n")
    assert cli("tag", "m", "b").out == "我们 爱 北京 。\n\n你 研究\tGPT 4 。\n"
    assert cli("tag", "m", "b", "--lexicon", put("l", "爱北京")).out.startswith("我们 爱北京 。")


def test_inspect_speaks_in_words(cli, model):
    out = cli("inspect", model, "--top", 40).out
    assert "For S-LOC:" in out and "the previous word is 'in'" in out and "Transitions:" in out
    steps = cli("inspect", model, "--json").json["transitions"]
    assert {step["to"] for step in steps if step["from"] == "B-LOC"} == {"I-LOC", "E-LOC"}


def test_a_terminal_gets_no_control_characters(cli):
    cli("train-tagger", put("a", "\x1b[2J X\x1b\nb Y\n\n"), "-o", "m")
    assert "\x1b" not in cli("inspect", "m").out + cli("evaluate", "m", "a").out


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("a X\nb Y\n\nc\nd X\n", "", "a, line 4: 1 column, where the others have 2"),
        ("a\tX\nb\tY\tZ\nc\tX\n", "", "a, line 2: 3 columns"),
        ("a\tp\tX\n\tp\tY\nc\tp\tX\n", "", "line 2: the word is empty"),
        ("one\ntwo\n\nthree\n", "", "has no tags"),
        ("a X\nb X\n", "", "only one tag"),
        ("\n\n", "", "no sentences"),
        ("a X\nb Y\n", "--label 3", "--label names '3', and a has the columns 1 to 2"),
        ("a X\nb Y\n", "--features 2", "no column of tags"),
        ("a X\nb Y\n", "--segment --label 2", "does not apply to segmenting"),
        ("a X\nb Y\n", "--epochs 0", "--epochs must be"),
        ("a X\nb Y\n", "-o a", "would destroy"),
        ("我爱北京\n你爱上海\n", "--segment", "Put spaces between them"),
        ('{"tokens": ["a"], "tags": []}', "", "line 1: 1 token and 0 tags"),
        ('{"tokens": ["a"], "tags": ["X"]}\n{"tokens": ', "", "line 2: this is not JSON"),
        ('{"words": ["a"]}', "", 'no list of words under "tokens"'),
        (b"%PDF-1.4", "", "a PDF document"),
        ("He  B-NP\nsaid VBD B-VP\nit PRP B-NP\n", "", "line 1: 2 columns"),
        ("a O\n#tag\nb B-X\nc O\n", "", "line 2: 1 column"),
        pytest.param(
            "1\ta\tX\n2\tb\tY\n\n" * 9 + "x3\tc\tX\n", "", "line 28: 'x3' stands", id="x3"
        ),
        ("it was good\tpos\nit was bad\tneg\n", "", "holds sentences, not words"),
        ("caf\xe9 X\nb Y\n".encode("cp1252"), "", "--encoding"),
    ],
)
def test_a_fault_is_named(refused, content, flags, message):
    assert message in refused("train-tagger", put("a", content), *flags.split())


@pytest.mark.parametrize(
    "form", ["spaces", "a lone tab", "documents", "numbered", "CoNLL-U", "JSON Lines"]
)
def test_train_points_to_train_tagger(refused, news, form):
    assert "'rosenblatt train-tagger'" in refused("train", put("a", FORMS[form](*news())))


def test_each_model_points_to_its_verb(cli, refused, model):
    assert "'rosenblatt tag'" in refused("predict", model, "news.txt")
    assert "model of sentences" in refused("export", model, "-o", "m.onnx")
    assert "does not apply to a model of sentences" in refused(
        "evaluate", model, "news.txt", "--plot", "a.png"
    )
    assert "Is --label right?" in refused("evaluate", model, put("a", "Bo NOUN\n. PUNCT\n"))
    cli("train", "textbook", "--algorithm", "primal", "-o", "rows")
    assert "'rosenblatt predict'" in refused("tag", "rows", "news.txt")


def test_a_real_corpus_is_learnt_and_confidence_ranks_the_errors(cli, shared):
    train, test = (shared / f"data/sequences/en_ewt-{part}.conllu.gz" for part in ("dev", "test"))
    report = cli("train-tagger", train, "--test", test, "-o", "m", "--json").json
    assert (report["sentences"], report["tokens"]) == (2001, 25147)
    assert report["test_accuracy"] > 0.9

    our_lines = cli("tag", "m", test, "--confidence").out.split("\n")
    true_lines = gzip.decompress(test.read_bytes()).decode().split("\n")
    is_right = []
    confidence = []
    for our_line, true_line in zip(our_lines, true_lines, strict=True):
        ours = our_line.split("\t")
        if ours[0].isdecimal():
            is_right.append(ours[3] == true_line.split("\t")[3])
            confidence.append(float(ours[9].rpartition("=")[2]))
    assert roc_auc_score(is_right, confidence) > 0.88


@pytest.fixture
def segmenter(cli, chinese):
    cli("train-tagger", put("zh", "\n".join(map(" ".join, chinese))), "--segment", "-o", "zh.m")
    return "zh.m"


@pytest.mark.parametrize(
    "text", ["我爱 iPhone\n\n你爱 Windows\n\n", "我爱北京\tpos\n你爱上海\tneg\n"]
)
def test_text_that_looks_like_columns_loses_nothing(cli, segmenter, text):
    assert cli("tag", segmenter, put("a", text)).out.replace(" ", "") == text.replace(" ", "")


def test_latin_tokens_are_not_glued_together(cli, segmenter):
    record = put("a", '{"tokens": ["New", "York", "北京"]}')
    assert cli("tag", segmenter, record, "--to", "text").out == "New York 北京\n"


@pytest.mark.parametrize(
    "text",
    [
        "私\t代名詞\nは\t助詞\n学生\t名詞\n\n東京\t名詞\nに\t助詞\n行く\t動詞\n\n",
        "ฉัน\nรัก\nประเทศไทย\n\nเขา\nกิน\nข้าว\n",
        "我 爱 .\n\n他 是 .\n",
    ],
)
def test_a_segmenters_corpus_in_any_script(cli, text):
    report = cli("train-tagger", put("a", text), "--segment", "--json").json
    assert (report["sentences"], report["tokens"]) == (2, 6)


def test_a_table_is_pointed_to_train(cli):
    assert "use 'rosenblatt train'" in cli("train-tagger", put("a", "1\tx\n2\ty\n7\tx\n" * 50)).err


def test_tag_writes_nothing_that_is_broken_or_stale(cli, refused, model):
    assert "Only --to jsonl" in refused(
        "tag", model, put("a", '{"tokens": ["c\\td"]}'), "--to", "conll"
    )
    assert "the model reads" in refused("tag", model, "news.txt", "--label", 1)
    assert (
        "confidence" not in cli("tag", model, put("b", '{"tokens": ["Bo"], "confidence": [1]}')).out
    )
    cli("tag", model, put("c", "Bo met Dora\n"), "-o", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text())["tags"] == ["B-PER", "O", "B-PER"]


@pytest.mark.parametrize("letters", ["BMES", "BIIB"])
def test_a_character_a_line_gives_the_model_of_its_words(cli, chinese, segmenter, letters):
    b, m, e, s = letters
    tags = ["".join(b + m * (len(w) - 2) + e if w[1:] else s for w in words) for words in chinese]
    put("a", columns(map("".join, chinese), tags))
    report = cli("train-tagger", "a", "--segment", "-o", "m", "--test", "a", "--json").json
    assert (report["tokens"], report["test_f1"]) == (320, 1)
    ours, theirs = (rosenblatt.load(m).confidence(["你们爱机器"]) for m in ("m", segmenter))
    assert ours == theirs


@pytest.mark.parametrize(
    ("content", "flags", "doubt"),
    [
        ("北 B-LOC\n京 I-LOC\n大 O\n\n" * 9, "--segment", "Nearly every word is one character"),
        ("1 a a X\n2 b b Y\n\n" * 20, "", "Most tags are the words themselves"),
        (columns(["ab", "cd"], ["X_", "_Y"], CONLLU), "", "2 words of 4 have '_'"),
        ("a B_LOC\nb I_LOC\nc O\n", "", "'B_LOC', 'I_LOC' are not IOB1"),
        ("a I-LOC\nb E-LOC\nc O\n", "", "'E-LOC', 'I-LOC' are not IOB1"),
        ("a U-LOC\nb O\n" * 9 + "c MISC\n" * 3, "", "'MISC' does not"),
    ],
    ids=range(6),
)
def test_a_file_that_may_be_misread_gets_a_note(cli, content, flags, doubt):
    done = cli("train-tagger", put("a", content), *flags.split())
    assert done.code == 0 and doubt in done.err


@pytest.mark.parametrize("flags", [[], ["--confidence"]])
def test_tags_own_answer_is_measured_by_its_true_tags(cli, model, flags):
    put("a", "Bo B-LOC\nmet O\nDora B-PER\n. O\n")
    cli("tag", model, "a", "-o", "b", *flags)
    assert [cli("evaluate", model, name, "--json").json["f1"] for name in "ab"] == [0.5, 0.5]


def test_spans_in_misc_leave_its_other_remarks(cli, model):
    put("a", columns([["Bo", "."]], ["XX"], CONLLU).replace("_\n", "SpaceAfter=No\n", 1))
    out = cli("tag", model, "a", "--label", "misc").out
    assert [line.split("\t")[9] for line in out.split("\n")[:2]] == ["SpaceAfter=No|B-PER", "O"]


def test_a_column_of_other_values_is_not_taken_for_the_feature_in_silence(cli):
    cli("train-tagger", put("a", "w p X\nw q Y\n\n" * 9), "--features", 2, "-o", "m")
    right, wrong = (cli("tag", "m", put("b", text)).err for text in ("w p\nw q\n", "w X\nw Y\n"))
    assert "features in column 2" in right and "does not know" not in right
    assert "does not know its values, such as 'X', 'Y'" in wrong


def test_texts_beside_ids_and_words_on_lines_of_their_own(cli, refused, model):
    assert "Column 2 of a holds sentences" in refused("tag", model, put("a", "7\tBo met Dora\n"))
    assert cli("tag", model, put("a", "New\nYork\n\n")).out == "New B-LOC\nYork I-LOC\n\n"
    assert "pass --format conll" in cli("tag", model, put("a", "New\nYork\n")).err


def test_a_model_of_plain_tags_does_not_go_on_to_spans(cli, refused, model):
    cli("train-tagger", put("a", "a X\nb Y\n"), "-o", "plain")
    assert "marks no spans" in refused("train-tagger", "news.txt", "--from", "plain")


def test_a_records_own_fields_stay(cli, segmenter):
    record = {"text": "我爱北京", "tags": ["news"], "confidence": 0.3}
    out = cli("tag", segmenter, put("a", json.dumps(record))).out
    assert json.loads(out).items() >= (record | {"tokens": ["我", "爱", "北京"]}).items()


def test_a_lexicon_is_unicode_whatever_the_datas_encoding(cli, refused, segmenter):
    command = "tag", segmenter, put("a", "我爱北京".encode("gbk")), "--encoding", "gbk", "--lexicon"
    assert cli(*command, put("l", "我爱北京")).out == "我爱北京\n"
    assert "Save it as UTF-8." in refused(*command, "a")
