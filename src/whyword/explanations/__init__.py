"""`explain`: which words drove one decision."""
