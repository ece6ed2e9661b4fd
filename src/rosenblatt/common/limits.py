"""How much input is too much. docs/limits.md lists these with the rest."""

MAX_COLUMNS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_CLASSES = 10_000
MAX_FEATURE_INDEX = 100_000_000
MAX_WEIGHTS = 200_000_000  # features × classes
MAX_EXPANSION = 500  # of a compressed file, once it has given FREE_BYTES
FREE_BYTES = 50_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_LEVELS = 100_000  # of one category column; the rarest are left out
MAX_TERMS = 250_000  # of one text column; the rarest are left out
MAX_STATES = 1_000  # of a tagger: a plain tag is one, and a type of span four
MAX_FEATURE_COLUMNS = 5  # of a corpus, beside the word
