"""A file per kind of model."""
