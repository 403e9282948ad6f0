"""Files of seeds, for any source."""

import io
import re
from pathlib import Path

from harvest.errors import InvalidInput
from harvest.formats.tables import Table, name_key, parse_table

ID_COLUMNS = ("node", "url", "id", "seed", "seeds", "urls", "link", "address")


def read_ids(path: Path) -> list[str]:
    """The column of ids under a header that names it, or else each line whole: an id may hold a comma."""
    text = read_text(path)
    table = headed_table(text, str(path), ID_COLUMNS)
    if table and (place := table.column(*ID_COLUMNS)) is not None:
        ids = [cells[place] for _, cells in table if cells[place]]
    else:
        ids = [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("# ")]
    if not ids:
        raise InvalidInput(f"{path} holds no seeds")
    return ids


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text: save it as CSV or plain text in UTF-8") from None


def headed_table(text: str, source: str, names: tuple[str, ...]) -> Table | None:
    """The text as a table, if one of these column names stands near its top."""
    top = {name_key(cell) for line in text.split("\n", 50)[:50] for cell in re.split(r"[,;\t|]", line)}
    return None if top.isdisjoint(map(name_key, names)) else parse_table(io.StringIO(text), source, names)
