"""Fetching for a session: the clients of the service, the worker loop, and ready-made sources."""
