"""The core inputs of a run: which must get every draw, and how long that will take."""

from .trial import Trial


class Core:
    def __init__(self, is_mild: bool) -> None:
        self.is_mild = is_mild
        self.trials: list[Trial] = []

    @property
    def pending(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.is_pending]

    @property
    def dearest(self) -> Trial:
        return max(self.pending, key=self._seconds_of)

    def seconds(self) -> float:
        """That the sampler will yet take."""
        return sum(map(self._seconds_of, self.pending))

    def may_pass_by_trace(self, trial: Trial) -> bool:
        """One input always gets every draw, for rounding and for faults that begin late."""
        accepted = [one for one in self.trials if one.status in ("screened", "passed")]
        long_run = next((one for one in accepted if not one.is_covered), next(iter(accepted), None))
        return self.is_mild and trial.is_covered and trial is not long_run

    def _seconds_of(self, trial: Trial) -> float:
        return trial.seconds_to_pass(self.may_pass_by_trace(trial))
