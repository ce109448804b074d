"""Measuring cues: which patterns the model uses, how much harm each can do, and whether it makes sense."""
