"""Running checks on a subject's draws, under one error budget and one deadline."""
