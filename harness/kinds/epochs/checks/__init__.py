"""Checks of whole epochs, and the parts of an epoch that other checks are shown."""
