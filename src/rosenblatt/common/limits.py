"""How much input is too much. docs/limits.md lists these limits with the rest."""

MAX_COLUMNS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_CLASSES = 10_000
MAX_FEATURE_INDEX = 100_000_000
#: A model has a weight for each feature and class.
MAX_WEIGHTS = 200_000_000

#: A compressed file may expand to this many bytes, however small it is.
FREE_BYTES = 50_000_000
#: Beyond those bytes, it may expand to this many times its size.
MAX_EXPANSION = 500

#: The levels of one category column. If there are more, the rarest are left out.
MAX_LEVELS = 100_000
#: The terms of one text column. If there are more, the rarest are left out.
MAX_TERMS = 250_000

#: The states of a tagger. A plain tag takes one state, and a type of span takes four.
MAX_STATES = 1_000
#: The columns of a corpus that a tagger learns from, besides the word.
MAX_FEATURE_COLUMNS = 5

#: From this many columns on, a table is wide: most of the work on it is Python's, for each column.
WIDE_TABLE_COLUMNS = 500
#: The most splits between a tree's root and a leaf.
MAX_DEPTH = 12
