"""Wrong samplers beside their right twins, written by a model that had seen only the manual.

The search is tuned on `open_faults` alone. Look at `held_out_faults` only to replace it.
"""
