"""Texts, their units, deleting units from them, and their labels."""
