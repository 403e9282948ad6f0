"""Estimates in the form that the service gives them.

`wire` has the types, and is light enough for any client to import. `calls` answers the calls that bring their
own data, and `sessions` those about a session.
"""
