"""Bringing a database up to this release's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from service.errors import CannotOpen


def migrate(connection: Connection, create: bool) -> None:
    """Apply the missing migrations, inside the caller's transaction. The first only if `create` is set."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None and not create:
        raise CannotOpen("the database has never held a session: check --database")
    if revision not in {None, *known}:
        raise CannotOpen("the database was written by a newer graph-harvest: upgrade this one to open it")
    command.upgrade(config, "head")
