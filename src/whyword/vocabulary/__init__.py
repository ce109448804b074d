"""What a model has learned overall: WordsWorth scores and shortcuts."""
