"""What an analyst demands of a model's shape: the directions of some columns, and few rules."""

from dataclasses import dataclass, field

from rosenblatt.features.encoder import Encoder


@dataclass(frozen=True)
class Steering:
    """The demands, once the columns are known. A model stores them, and keeps to them later."""

    #: For a column, 1 if the stored score never falls as it rises, and -1 if it never rises.
    directions: dict[str, int] = field(default_factory=dict)
    max_rules: int | None = None

    def signs(self, encoder: Encoder) -> dict[int, int]:
        """The direction of each feature that rises with such a column."""
        signs = {}
        for part, start in zip(encoder.narrow, encoder.starts, strict=False):
            if part.column in self.directions and part.rising_place is not None:
                signs[start + part.rising_place] = self.directions[part.column]
        return signs

    def barred_groups(self, encoder: Encoder) -> list[range]:
        """Those columns' other features, such as a date's month, which go up and down with them."""
        signs = self.signs(encoder)
        barred = []
        for index, part in enumerate(encoder.narrow):
            if part.column in self.directions:
                groups = encoder.groups_of(index)
                if part.flagged:
                    del groups[1]  # A gap is neither high nor low.
                barred += [group for group in groups if group.start not in signs]
        return barred
