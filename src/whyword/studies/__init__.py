"""Experiments built on the public calls: `plant`, and the reproductions of two papers."""
