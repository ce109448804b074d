"""`repair`: training data that no longer teaches the faults which an audit found."""
