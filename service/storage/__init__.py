"""Sessions at rest: their logs in a database, and in archives."""
