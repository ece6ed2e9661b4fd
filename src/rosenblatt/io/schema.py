"""The columns that a model was trained on, and how another table's are matched to them."""

from dataclasses import dataclass, replace

from rosenblatt.common.messages import Location, Message, Note, counted, hint, listed, quoted
from rosenblatt.errors import InputError
from rosenblatt.io.cells import name_key
from rosenblatt.io.table import Table


@dataclass(frozen=True)
class Schema:
    header: list[str]  # every column of the training table, used or not
    used: list[str]  # those that became features, in that order
    label: str | None = None
    named: bool = True
    separator: str | None = None  # of the training file's cells, where it was text

    def match(self, table: Table, note: Note) -> Table:
        """``table`` with the used columns, and the label if it is there, under training's names."""
        by_name = self._by_name(table) if table.named else {}
        lacking = [name for name in self.used if name not in by_name]
        if table.named and (self.named or not lacking):
            if lacking:
                is_nameless = table.from_file and not by_name
                raise InputError(
                    f"{table.source} lacks the column{'s' * (len(lacking) > 1)} "
                    f"{listed(lacking)}, which the model needs. {table.describe()}",
                    hint(" If it has no header, pass {header=False}.") if is_nameless else "",
                )
            found = by_name
            self._check_unrepeated(table, found)
        else:
            found = dict(zip(self._by_position(table), table.names, strict=True))
            if table.named != self.named and self.used:
                without = "the training data" if table.named else Location(table.source)
                note(Message("Columns are matched by position, as ", without, " has no header."))
        wanted = [*self.used, self.label]
        columns = {name: table.columns[found[name]] for name in wanted if name and name in found}
        table.check_readable(found[name] for name in self.used)
        return replace(table, columns=columns)

    def layouts(self) -> list[list[str]]:
        """The columns that a file without a header may have."""
        used = set(self.used)
        return [
            self.header,
            [name for name in self.header if name != self.label],
            self.used,
            [name for name in self.header if name in used or name == self.label],
        ]

    def strangers(self, table: Table) -> list[str]:
        """The columns of ``table`` that training had not."""
        known = set(self._by_name(table).values())
        return [name for name in table.columns if name not in known]

    def _check_unrepeated(self, table: Table, found: dict[str, str]) -> None:
        """Two columns of one name are told apart by their order only if training had both too."""
        for name in filter(None, [*self.used, self.label]) if table.repeated else ():
            if found.get(name) in table.repeated and f"{name} (2)" not in self.header:
                raise InputError(
                    f"{table.source} has several columns named {quoted(found[name])}, and the "
                    "model needs one. Rename or remove the others."
                )

    def _by_name(self, table: Table) -> dict[str, str]:
        """Training's names, each with the table's spelling of it."""
        found = {name: name for name in self.header if name in table.columns}
        spare: dict[str, list[str]] = {}
        for name in table.columns:
            if name not in found:
                spare.setdefault(name_key(name), []).append(name)
        for name in self.header:
            if name not in found and len(spare.get(name_key(name), ())) == 1:
                found[name] = spare.pop(name_key(name))[0]
        return found

    def _by_position(self, table: Table) -> list[str]:
        layouts = self.layouts()
        for names in layouts:
            if len(names) == len(table.columns):
                return names
        with_label = f", or {len(self.header):,} with the label" if self.label else ""
        raise InputError(
            f"{table.source} has {counted(len(table.columns), 'column')}, but the model expects "
            f"{len(layouts[1]):,}{with_label}."
        )
