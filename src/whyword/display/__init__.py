"""Text, tables, charts and pages. It takes plain data, never a model."""
