"""Checks: rules, and bounded statistics with their expected values. They know nothing of laws."""
