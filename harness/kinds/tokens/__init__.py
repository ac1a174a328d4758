"""Samplers of a language model's tokens, and speculative decoders."""
