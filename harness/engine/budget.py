"""The chance of failing a right sampler, handed out so that the parts never exceed the whole."""

EARLY = 8  # about so many of a series get parts of a like size


class Budget:
    """Some of `alpha`."""

    def __init__(self, alpha: float) -> None:
        self.alpha, self.left, self.taken = alpha, 1.0, 0

    def take(self, fraction: float) -> Budget:
        """This fraction of what the budget started with."""
        if not 0 < fraction <= self.left + 1e-12:
            raise RuntimeError(f"Asked for {fraction} of a budget, of which {self.left} is left.")
        self.left -= fraction
        return Budget(self.alpha * fraction)

    def rest(self) -> Budget:
        return self.take(self.left)

    def next(self) -> Budget:
        """A part for one of a series whose length is not known. However many, they sum to 1."""
        place = self.taken + EARLY
        self.taken += 1
        return self.take(EARLY / (place * (place + 1)))
