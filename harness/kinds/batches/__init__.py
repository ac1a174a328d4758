"""Samplers of one batch of indices, given weights and k. Epochs and buffers build on them."""
