"""Background work: video sampling, the analysis pipeline and the jobs that run it."""
