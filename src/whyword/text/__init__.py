"""Texts, their units, and deleting units from them."""
