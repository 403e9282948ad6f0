"""The session engine. It does no I/O, and reads no clock but the one that it is given."""
