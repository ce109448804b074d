"""The search for the features that a model uses. search.py runs its stages in order."""
