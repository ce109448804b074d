"""A model or a data set as a whole: word scores, shortcuts, and the data's profile."""
