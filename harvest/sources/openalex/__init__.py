"""OpenAlex as a source."""
