"""The two papers, as scripts over the public calls."""
