"""Bibliographies as databases, reference managers and screening tools export them."""
