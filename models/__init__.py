"""Extractors, networks, training and evaluation. Arrays in, arrays out."""
