"""`evaluate`: the request, the line-up of methods, the work on a text, and who does it."""
