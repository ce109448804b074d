"""What all torch models share: rows of token ids, batches, and gradients."""
