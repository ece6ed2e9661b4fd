"""Notes on signs that a file is misread, or is not what a model was trained for."""

import re
from operator import eq

from rosenblatt.common.messages import Caution, Note, counted, hint, listed, quoted
from rosenblatt.models.sequence_model import CorpusColumns
from rosenblatt.tagging.boundaries import is_unspaced
from rosenblatt.tagging.chunks import CorpusChunk
from rosenblatt.tagging.column_choice import marks_missing_tags
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.decoding import Decoder
from rosenblatt.tagging.features import TokenFeatures

# A note about most of the words needs more than this many of them.
_ENOUGH_WORDS = 20
# The shares of the words from which the notes below are given.
_MANY_WITH_PUNCTUATION = 0.03
_MOST = 0.8
_NEARLY_ALL = 0.99
_ENDS_IN_PUNCTUATION = re.compile(r"[^\W\d_]{3}[.,;:!?]$")


def note_doubts_about_training_data(corpus: Corpus, columns: CorpusColumns, note: Note) -> None:
    """Warn of signs that the wrong column was taken, or that the sentences lack their answers."""
    words = corpus.words
    tags = corpus.tags
    if tags is None:
        n_characters = list(map(len, words)).count(1)
        if n_characters > max(_ENOUGH_WORDS, _NEARLY_ALL * len(words)):
            note(Caution("Nearly every word is one character, so the model learns to cut all."))
        return

    sample = words[:1000]
    n_same = sum(map(eq, sample, tags))
    if n_same > max(_ENOUGH_WORDS, len(sample) / 2):
        doubt = "Most tags are the words themselves, as lemmas are."
        note(Caution(doubt, hint(" Is {label} right?")))

    if marks_missing_tags(columns):
        n_blank = tags.count("_")
        if n_blank:
            share = f"{counted(n_blank, 'word')} of {len(tags):,}"
            lack = f"{share} have '_', CoNLL-U's mark for no tag. "
            note(Caution(lack, "Beside other tags, it is learnt as a tag."))


def note_doubts_about_input(chunk: CorpusChunk, decoder: Decoder, note: Note) -> None:
    """Warn of signs that a file is not what the tagger was trained for."""
    if decoder.model.task != "tagger":
        return
    if chunk.layout.format == "text":
        _note_lone_words(chunk.corpus, note)
    if chunk.is_running and not decoder.model.cutting:
        _note_uncut_punctuation(chunk.corpus, note)
    _note_strange_features(chunk, decoder.features, note)


def _note_uncut_punctuation(corpus: Corpus, note: Note) -> None:
    words = corpus.words
    unsplit = list(filter(_ENDS_IN_PUNCTUATION.search, words))
    if len(unsplit) > _MANY_WITH_PUNCTUATION * len(words):
        note(
            f"This model cuts text into words at spaces only, so {quoted(unsplit[0])} is one word. "
            "Train it again, and it will cut running text."
        )


def _note_lone_words(corpus: Corpus, note: Note) -> None:
    if len(corpus.words) == corpus.n_sentences > 1 and not is_unspaced(corpus.words):
        remedy = hint("If the lines are the words of one sentence, pass {format='conll'}.")
        note("Each line has one word, and is taken for a sentence. " + remedy)


def _note_strange_features(chunk: CorpusChunk, features: TokenFeatures, note: Note) -> None:
    for number, place in enumerate(chunk.columns.features or [], 1):
        cells = chunk.corpus.columns[number]
        unknown = features.unknown(f"column{number}", cells)
        if len(unknown) > _MOST * len(cells):
            doubt = f"Column {place + 1} is read as a feature, but the model does not know its "
            examples = listed(list(dict.fromkeys(unknown)), 3)
            note(Caution(doubt, f"values, such as {examples}.", hint(" Is {features} right?")))
