"""`word_scores` and `position_scores`: what a model makes of single words."""
