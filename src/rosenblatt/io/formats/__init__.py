"""The readers. Each gives chunks of a table, and leaves its cells as text."""
