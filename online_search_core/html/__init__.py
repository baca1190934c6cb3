"""Converts HTML to Markdown in three passes: normalize, select and render."""
