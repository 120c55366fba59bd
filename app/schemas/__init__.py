"""The shapes of requests, responses and stored results."""
