"""Running robustness tests: which fit the texts, what an edit does to decisions, and which terms stand out."""
