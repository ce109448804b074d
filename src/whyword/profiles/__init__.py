"""`whyword profile`: what a data set is like, before any model sees it."""
