"""The `site` engine: searches one documentation site through its own indexes and pages."""
