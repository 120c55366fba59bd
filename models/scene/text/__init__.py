"""Finds text that a recorder has burnt into its picture."""
