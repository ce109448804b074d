"""What robustness is tested with: a catalogue of edits, and identity terms in sentences."""
