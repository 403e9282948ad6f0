"""The facts of a session: its events, and the state that they build. No I/O, and no clock."""
