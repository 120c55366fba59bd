"""Measures the product's own extractors, training and scoring on public data."""
