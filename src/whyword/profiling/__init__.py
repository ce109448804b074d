"""What a data set is like: its classes, its lengths and its parts of speech."""
