"""Sends a query to search engines and merges their results."""
