"""Snapshots: a session as it is in memory, saved so that reopening it replays only the end of its log."""
