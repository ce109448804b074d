"""A language model that classifies by answering a prompt, here or behind a server."""
