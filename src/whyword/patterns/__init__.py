"""Finding a cue in texts, undoing it, and putting it into others."""
