"""Sessions, their events, and the answers kept for idempotency keys."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sessions",
        Column("serial", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("name", Text),
        Column("version", BigInteger, nullable=False),
        Column("summary", LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "events",
        Column("session", Integer, ForeignKey("sessions.serial", ondelete="CASCADE"), primary_key=True),
        Column("number", BigInteger, primary_key=True),
        Column("payload", LargeBinary, nullable=False),
    )
    op.create_table(
        "answers",
        Column("session", Integer, ForeignKey("sessions.serial", ondelete="CASCADE"), primary_key=True),
        Column("key", Text, primary_key=True),
        Column("fingerprint", LargeBinary, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Column("expires_at", Double, index=True),
    )
