"""Samplers that run in epochs, live or from logs. The epoch is what is independent."""
