"""Hypothesis is seeded and quick. `--hypothesis-profile deep` searches further."""

from hypothesis import HealthCheck, Phase, settings

# No deadline, because the first example of a test may compile a kernel.
common = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", max_examples=40, derandomize=True, **common)
settings.register_profile("deep", max_examples=2000, derandomize=False, **common)
settings.register_profile("mutation", settings.get_profile("quick"), phases=[Phase.generate])
settings.load_profile("quick")
