"""Adapters from each kind of source to the `Model` contract, a file per kind."""
