"""The page of one run or of several, and the exports."""
