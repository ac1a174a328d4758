"""PyTorch's loaders: what they tell of their input, and indices in place of examples."""
