"""The run folder. Nothing here knows a model."""
