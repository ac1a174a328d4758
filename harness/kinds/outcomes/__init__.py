"""Any sampler of discrete outcomes, against a plain sampler or a formula for its law."""
