"""Turns batches of frames into per-frame features."""
