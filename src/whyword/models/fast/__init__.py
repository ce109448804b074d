"""Quicker ways to a network's own outputs, a file per family."""
