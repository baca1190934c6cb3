"""Finds the passages of a text that answer a query."""
