"""A sampler's traced law: finding it at a fair cost, and comparing it with the claim."""
