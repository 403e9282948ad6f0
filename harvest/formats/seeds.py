"""Files of seeds, for any source."""

from harvest.errors import InvalidInput
from harvest.formats.layout import COMMENT, lines_of
from harvest.formats.tables import File, Table, name_key, parse_table, read_text

SEED_NAMES = ("node", "url", "id", "seed", "seeds", "urls", "link", "address")


def read_ids(path: File) -> list[str]:
    """The seeds in a file, as `parse_ids` finds them."""
    return parse_ids(read_text(path), str(path))


def parse_ids(text: str, source: str) -> list[str]:
    """The column of ids under a header that names it, or else each line whole: an id may hold a comma."""
    table = parse_table(text, source, SEED_NAMES)
    if (place := table.column(*SEED_NAMES)) is not None:
        ids = [cells[place] for _, cells in table if cells[place]]
    else:
        ids = [line.strip() for line in lines_of(text) if line.strip() and not COMMENT.match(line)]
        if any("\t" in node for node in ids) or any(name_key(node) in SEED_NAMES for node in ids[:3]):
            raise InvalidInput(f"{source} does not show where its seeds are: head them with id, in line 1")
    if not ids:
        raise InvalidInput(f"{source} holds no seeds")
    return ids


def headed_table(text: str, source: str, names: tuple[str, ...]) -> Table | None:
    """The text as a table, if its header has one of these names."""
    table = parse_table(text, source, names)
    return None if table.column(*names) is None else table
