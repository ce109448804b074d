"""Finding a feature in texts, taking it out, and putting it into others."""
