"""`evaluate`: checking the request, choosing the methods, the work on a text, and who does it."""
