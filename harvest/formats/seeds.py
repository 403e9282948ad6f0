"""Files of seeds, for any source."""

from collections.abc import Sequence

from harvest.errors import InvalidInput
from harvest.formats.layout import COMMENT, lines_of
from harvest.formats.tables import File, name_key, parse_table, read_text

SEED_NAMES = ("node", "url", "id", "seed", "seeds", "urls", "link", "address")


def read_ids(path: File, names: Sequence[str] = SEED_NAMES) -> list[str]:
    """The seeds in a file, as `parse_ids` finds them."""
    return parse_ids(read_text(path), str(path), names)


def parse_ids(text: str, source: str, names: Sequence[str] = SEED_NAMES) -> list[str]:
    """The column of ids headed with one of `names`, or else each line whole: an id may hold a comma."""
    table = parse_table(text, source, names)
    if (place := table.column(*names)) is not None:
        ids = [cells[place] for _, cells in table if cells[place]]
    else:
        ids = [line.strip() for line in lines_of(text) if line.strip() and not COMMENT.match(line)]
        if any("\t" in node for node in ids) or {*map(name_key, ids[:3])} & {*map(name_key, names)}:
            raise InvalidInput(
                f"{source} does not show where its seeds are: head them with {names[0]}, in line 1"
            )
    if not ids:
        raise InvalidInput(f"{source} holds no seeds")
    return ids
