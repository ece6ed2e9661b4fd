"""How much input is too much. docs/limits.md lists these with the rest."""

MOST_COLUMNS = 100_000
MOST_LINE_CHARACTERS = 10_000_000
MOST_CELL_CHARACTERS = 1_000_000
MOST_CLASSES = 10_000
MOST_FEATURE_INDEX = 100_000_000
MOST_WEIGHTS = 200_000_000  # features × classes
MOST_EXPANSION = 500  # of a compressed file, once it has given FREE_BYTES
FREE_BYTES = 50_000_000
MOST_SHEET_CELLS = 50_000_000
MOST_LEVELS = 100_000  # of one category column; the rarest are left out
MOST_TERMS = 250_000  # of one text column; the rarest are left out
