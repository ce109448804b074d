"""`whyword explore`: a page on this machine that asks a model about a text as it is typed."""
