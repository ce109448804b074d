"""The papers' two networks, and the folder that `train` writes."""
