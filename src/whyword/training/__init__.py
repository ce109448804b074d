"""Training the papers' networks on a labelled data set."""
