"""`read_data`: texts and labels from files, folders and the hub."""
