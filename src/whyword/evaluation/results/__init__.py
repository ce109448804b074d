"""From a run's records to its figures, tables and verdict."""
