"""Counterfactuals: the smallest fluent edit that changes a decision."""
