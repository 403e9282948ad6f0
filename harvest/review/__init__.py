"""A literature review on top of a session: duplicates, screeners, and the report. It knows no terminal."""
