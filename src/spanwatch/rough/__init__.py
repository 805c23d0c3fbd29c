"""Discretisation, rough sets and naive Bayes."""
