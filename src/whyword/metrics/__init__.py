"""Metrics are pure functions of measured outputs. Only `measuring` asks the model."""
