"""The tables. They are a stored format: a change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

sessions = Table(
    "sessions",
    metadata,
    # Never reused, so it also tells a session from a deleted one that had the same id.
    Column("serial", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("version", BigInteger, nullable=False),
    Column("summary", LargeBinary, nullable=False),
    Column("nbytes", BigInteger, nullable=False, server_default="0"),
    # Set while a session is being imported or deleted. After that time, anyone may clear its rows away.
    Column("hidden_until", Double, index=True),
    sqlite_autoincrement=True,
)

# JSON is kept as bytes: PostgreSQL's text refuses NUL, and its jsonb rewrites numbers.
events = Table(
    "events",
    metadata,
    Column("session", ForeignKey(sessions.c.serial, ondelete="CASCADE"), primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("payload", LargeBinary, nullable=False),
)

answers = Table(
    "answers",
    metadata,
    Column("session", ForeignKey(sessions.c.serial, ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("expires_at", Double, index=True),
)

texts = Table(
    "texts",
    metadata,
    Column("session", ForeignKey(sessions.c.serial, ondelete="CASCADE"), primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("ix_texts_digest", "session", "digest"),
)

snapshot_parts = Table(
    "snapshot_parts",
    metadata,
    Column("session", ForeignKey(sessions.c.serial, ondelete="CASCADE"), primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
