"""Running the user's code, whatever kind of sampler it is."""
