"""Converts each file format to Markdown."""
