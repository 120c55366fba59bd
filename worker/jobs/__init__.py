"""What each kind of job does, given a lease on it."""
