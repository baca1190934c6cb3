"""The engine interface, and one implementation for each way of querying an engine."""
