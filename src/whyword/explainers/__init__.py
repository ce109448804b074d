"""One file per method. A method is frozen settings, called with a probe and a random generator."""
