"""Claims: what a sampler promises at an input, and the checks that follow from that."""
