"""Samples video by timestamp, decoding as little as the wanted frames allow."""
