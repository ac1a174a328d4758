"""The float64 path. It numbers the outcomes, and works on ranges of those numbers.

`masses` writes the mass of each outcome of a range into a buffer, by the law's definition. `job`
folds the buffer into sums, in a way that knows nothing of the law.
"""
