"""`harvest backup`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from harvest.errors import InvalidInput
from service.cli.connection import DatabaseOption

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write. It must not exist yet.")],
    database: DatabaseOption = None,
) -> None:
    """Copy the whole database as of one moment, whether or not a server is using it."""
    from service.storage.databases import back_up

    if file.exists():
        raise InvalidInput(f"{file} exists, and a backup never overwrites: name a new file")
    if not file.parent.is_dir():
        raise InvalidInput(f"there is no folder {file.parent}")
    with tempfile.TemporaryDirectory(".part", f"{file.name}.", file.parent) as folder:
        partial = Path(folder, file.name)
        partial.touch(mode=0o600)
        back_up(database, partial)
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.rename(file)
    typer.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).", err=True)
