"""Reads ratings and event labels from files as programs keep them."""
