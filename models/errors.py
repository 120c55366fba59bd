class ModelError(Exception):
    """Weights, a bundle or training data cannot be used. The message says why, for a user."""
