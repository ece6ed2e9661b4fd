"""Signs that a corpus file is not what it was taken for, which a score alone would not show."""

import re
from operator import eq

from rosenblatt.common.messages import Caution, Note, counted, hint, listed, quoted
from rosenblatt.errors import InputError
from rosenblatt.models.sequence_model import CorpusColumns
from rosenblatt.sequence.corpus import Corpus
from rosenblatt.sequence.features import Features
from rosenblatt.sequence.layout import CONLLU_NAMES, count_breaks

_LINES_OF_A_SENTENCE = 100  # seldom more
_WITH_ITS_TAG = re.compile(r".+/(?!\d+$)[^/]+")
_UNSPLIT = re.compile(r"[^\W\d_]{3}[.,;:!?]$")
_MANY_UNSPLIT, _MOST, _NEARLY_ALL = 0.03, 0.8, 0.99
_ENOUGH_WORDS = 20


def check_has_no_slashes(lines: list[str], name: str, task: str) -> None:
    words = " ".join(lines).split()
    if len(tagged := list(filter(_WITH_ITS_TAG.fullmatch, words))) > _MOST * len(words):
        remedy = "Put a word and its tag on each line, and a blank line after each sentence."
        if task == "segmenter":
            remedy = hint("Remove the tags, or pass {format='text'} if these are the words.")
        raise InputError(f"{name} has its tags after slashes, as in {quoted(tagged[0])}. ", remedy)


def check_holds_words(rows: list[list[str]], word: int | None, name: str) -> None:
    """With no ``word`` to rely on, any column counts: the texts may stand beside an id."""
    for place, cells in enumerate(zip(*rows, strict=True)):
        has_sentences = 2 * sum(cell.count(" ") > 1 for cell in cells) > len(cells)
        if has_sentences and word in (place, None):
            raise InputError(
                f"Column {place + 1} of {name} holds sentences, not words. To tag them, "
                "give that column alone. To sort texts into classes, use 'rosenblatt train'."
            )


def note_if_a_table(lines: list[str], name: str, note: Note) -> None:
    if len(lines) > _LINES_OF_A_SENTENCE and not count_breaks(lines):
        doubt = f"No blank line ends a sentence in the first {len(lines):,} lines of {name}. "
        note(Caution(doubt, "If it is a table, use 'rosenblatt train'."))


def note_doubts_of_training(corpus: Corpus, columns: CorpusColumns, note: Note) -> None:
    words, tags = corpus.words, corpus.tags
    if tags is None:
        if list(map(len, words)).count(1) > max(_ENOUGH_WORDS, _NEARLY_ALL * len(words)):
            note(Caution("Nearly every word is one character, so the model learns to cut all."))
        return
    if sum(map(eq, words[:1000], tags)) > max(_ENOUGH_WORDS, len(words[:1000]) / 2):
        note(
            Caution(
                "Most tags are the words themselves, as lemmas are.", hint(" Is {label} right?")
            )
        )
    name = CONLLU_NAMES[columns.label or 0] if columns.format == "conllu" else None
    if name not in (None, "feats", "deps", "misc") and (blanks := tags.count("_")):
        lack = f"{counted(blanks, 'word')} of {len(tags):,} have '_', CoNLL-U's mark for no tag. "
        note(Caution(lack, "It is learnt as a tag. Remove the sentences that are not tagged."))


def note_doubts_of_text(corpus: Corpus, note: Note) -> None:
    words = corpus.words
    if len(joined := list(filter(_UNSPLIT.search, words))) > _MANY_UNSPLIT * len(words):
        note(
            f"Text is cut into words at spaces only, so {quoted(joined[0])} is one word. If the "
            "training file had punctuation apart, put spaces around it."
        )
    if len(words) == corpus.n_sentences > 1:
        remedy = hint("If the lines are the words of one sentence, pass {format='conll'}.")
        note("Each line has one word, and is taken for a sentence. " + remedy)


def note_strange_features(
    corpus: Corpus, columns: CorpusColumns, features: Features, note: Note
) -> None:
    for number, place in enumerate(columns.features or [], 1):
        cells = corpus.columns[number]
        if len(new := features.unknown(f"column{number}", cells)) > _MOST * len(cells):
            found = f"Column {place + 1} is read as a feature, but the model does not know its "
            values = listed(list(dict.fromkeys(new)), 3)
            note(Caution(found, f"values, such as {values}.", hint(" Is {features} right?")))
