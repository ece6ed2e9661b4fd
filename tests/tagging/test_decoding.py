"""The loops, the schemes and the scores, against brute force and seqeval."""

import warnings
from collections import Counter
from itertools import pairwise, product
from random import Random

import numpy as np
import pytest
from seqeval.metrics import f1_score, precision_score, recall_score

from rosenblatt import SequencePerceptron, Tagger
from rosenblatt.core import viterbi
from rosenblatt.core.jit import compiled, interpreted
from rosenblatt.core.structured import Sentences, SparseWeights, decode, workspace_for
from rosenblatt.learning import epochs
from rosenblatt.models.tag_scheme import Scheme
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.scores import TagScores


def path_score(steps, scores, path):
    n = steps.shape[1]
    moves = sum(steps[a, b] for a, b in pairwise([n, *path]))
    return moves + steps[n + 1, path[-1]] + sum(scores[t][state] for t, state in enumerate(path))


@pytest.mark.parametrize(("n", "length"), [(1, 3), (2, 1), (3, 6), (5, 4), (17, 3), (35, 2)])
@pytest.mark.parametrize("run", [decode, interpreted(decode)], ids=["compiled", "plain"])
def test_viterbi_finds_what_brute_force_does(run, n, length):
    random = np.random.default_rng(n)
    for _ in range(4):
        w = random.integers(-9, 10, (n + 2 + length, n)).astype(np.float32)
        w[: n + 2, 1:][random.random((n + 2, n - 1)) < 0.3] = -np.inf
        tokens = np.arange(length + 1)
        X = Sentences(tokens[1:].astype(np.int32), np.empty(0, np.float32), tokens, tokens[[0, -1]])
        weights = SparseWeights(w, w[:0], (tokens + n + 1).astype(np.int32), np.array([len(w)]))
        path = np.empty(length, np.int32)
        through = np.empty((length, n), np.float32)
        bans = np.zeros((1, n), np.float32), np.zeros(length, np.int32)
        run(X, weights, *bans, workspace_for(X, n), path, through)
        best = np.full((length, n), -np.inf)
        for each in product(range(n), repeat=length):
            np.maximum.at(best, (tokens[:-1], each), path_score(w, w[n + 2 :], each))
        assert path_score(w, w[n + 2 :], path) == best.max()
        behind_the_best = through - through.max(axis=1, keepdims=True)
        assert behind_the_best.tolist() == (best - best.max()).tolist()


def test_rows_of_states_have_the_same_bits_compiled_and_plain():
    @compiled
    def both(table, rows, factors, total, best):
        viterbi.sum_rows(table, rows, factors, table[0], total)
        viterbi.best_step(table[1], table, total, best)

    table = np.random.default_rng(0).normal(size=(21, 21)).astype(np.float32)
    results = []
    for run in (both, interpreted(both)):
        out = np.zeros((2, 32), np.float32)
        run(table, np.array([20, 3, 3]), table[2], out[0], out[1])
        results.append(out[:, :21].tobytes())
    assert results[0] == results[1]


def test_training_is_collinss_averaged_perceptron(monkeypatch):
    """With no margin and one order, beside a loop that decodes by brute force."""
    random = Random(0)
    tags = "abc"

    def token():
        return {name: random.randint(1, 2) for name in random.sample("uvwxyz", 2)}

    X = [[token() for _ in range(random.randint(1, 4))] for _ in range(12)]
    y = [random.choices(tags, k=len(x)) for x in X]

    def counts(x, path):
        found = Counter(pairwise([None, *path, None]))
        for token, tag in zip(x, path, strict=True):
            found.update({(name, tag): size for name, size in token.items()})
        return found

    w = Counter()
    total = Counter()
    for x, true in list(zip(X, y, strict=True)) * 3:
        # The paths are reversed, so that ties are broken as Viterbi breaks them.
        paths = [path[::-1] for path in product(tags, repeat=len(x))]
        found = max(paths, key=lambda path, x=x: sum(w[k] * n for k, n in counts(x, path).items()))
        w.update(counts(x, true))
        w.subtract(counts(x, found))
        total.update(w)
    monkeypatch.setattr(
        "rosenblatt.learning.solvers.structured.row_order",
        lambda n, _: epochs.row_order(n, None),
    )
    learnt = SequencePerceptron(max_iter=3, margin=0).fit(X, y).summary(top=99).to_dict()
    ours = {(each["from"], each["to"]): each["weight"] for each in learnt["transitions"]}
    for tag, features in learnt["top_features"].items():
        for feature in features:
            ours[feature["feature"], tag] = feature["weight"]
    # The summary has every transition, but only the features with positive weights.
    expected = {}
    for key in total.keys() | ours.keys():
        is_transition = key[0] not in list("uvwxyz")
        if is_transition or total[key] > 0:
            expected[key] = total[key] / 36
    assert ours == pytest.approx(expected, abs=1e-5)


def respelt(tags, scheme):
    """Write IOB2 tags in another scheme."""
    ends = [after[:1] != "I" for after in [*tags[1:], "O"]]
    if scheme == "IOB1":
        return [t if t == "O" or t[1:] == b[1:] else "I" + t[1:] for b, t in pairwise(["O", *tags])]
    letters = {"BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES", "IOB2": "BIIB"}[scheme]
    letter_of = dict(zip("BIES", letters, strict=True))
    new_tags = []
    for tag, ends_span in zip(tags, ends, strict=True):
        if tag == "O":
            new_tags.append(tag)
            continue
        role = {"B": "S", "I": "E"}[tag[0]] if ends_span else tag[0]
        new_tags.append(letter_of[role] + tag[1:])
    return new_tags


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES", "BILOU", "BMES"])
def test_spans_come_back_whole_and_in_their_own_scheme(news, scheme):
    X, y = news()
    random = Random(1)
    spelt = [respelt(tags, scheme) for tags in y]
    tagger = Tagger().fit(X, spelt)
    usual = Tagger().fit(X, y)
    assert tagger.predict(X) == spelt
    words = [word for sentence in X for word in sentence] + ["Zed", "von"]
    noise = [random.choices(words, k=random.randint(1, 6)) for _ in range(500)]
    for ours, iob2 in zip(tagger.predict(noise), usual.predict(noise), strict=True):
        assert all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *iob2]))
        assert ours == respelt(iob2, scheme)


@pytest.mark.parametrize(
    ("tags", "name"),
    [
        ("NOUN VERB", "plain"),
        ("B S", "plain"),
        ("O X", "plain"),
        ("B-x NOUN", "plain"),
        ("S-a S-b", "BIOES"),
        ("I-x O", "IOB1"),
        ("B I O", "IOB2"),
        ("B M E S", "BIOES"),
    ],
)
def test_which_tags_mark_spans(tags, name):
    assert Scheme.of(tags.split(), np.array([0, len(tags.split())])).name == name


@pytest.mark.parametrize("letters", ["BI", "BIES"])
def test_f1_is_seqevals_even_on_broken_spans(letters):
    random = Random(0)
    tags = ["O", *(f"{a}-{b}" for a in letters for b in ("X", "y-z"))]
    for _ in range(60):
        true = [random.choices(tags, k=random.randint(1, 7)) for _ in range(5)]
        found = [[random.choice([tag, tag, random.choice(tags)]) for tag in own] for own in true]
        scores = TagScores(marks_spans=True)
        scores.add_tags(Corpus.of(true, Corpus.of(true).words), Corpus.of(found).words)
        with warnings.catch_warnings(action="ignore"):
            expected = [
                measure(true, found) for measure in (precision_score, recall_score, f1_score)
            ]
        assert list(scores.ratios().values()) == pytest.approx(expected)


def test_words_are_scored_by_their_places():
    scores = TagScores(marks_spans=True)
    scores.add_words(
        Corpus.of([["ab", "a", "b"], ["cd"]]), Corpus.of([["a", "b", "ab"], [" ", "cd"]])
    )
    assert (scores.ratios()["f1"], scores.accuracy) == (1 / 4, 2 / 6)
