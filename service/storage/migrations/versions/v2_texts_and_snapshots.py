"""Texts that events share, snapshots, and sessions that are hidden while they come or go in batches.

No event is rewritten: plain JSON is still one of the forms that a stored event can have.
"""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("sessions", Column("nbytes", BigInteger, nullable=False, server_default="0"))
    op.add_column("sessions", Column("hidden_until", Double))
    op.create_index("ix_sessions_hidden_until", "sessions", ["hidden_until"])
    op.create_table(
        "texts",
        _session(),
        Column("number", BigInteger, primary_key=True),
        Column("digest", LargeBinary, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_index("ix_texts_digest", "texts", ["session", "digest"])
    op.create_table(
        "snapshot_parts",
        _session(),
        Column("digest", LargeBinary, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )


def _session() -> Column[int]:
    return Column("session", Integer, ForeignKey("sessions.serial", ondelete="CASCADE"), primary_key=True)
