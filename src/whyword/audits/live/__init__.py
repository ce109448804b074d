"""Texts from production: their sample, their labels, and what these show."""
