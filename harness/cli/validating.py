"""What `batchproof validate` does, once its options are read."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from batchproof import api, files
from batchproof.claims.entry import Entry
from batchproof.engine.session import Observer
from batchproof.files.hints import Hints, Kind
from batchproof.findings import Unsupported
from batchproof.kinds.batches.command_lines import joined
from batchproof.kinds.batches.external import Exec
from batchproof.kinds.batches.functions import Sampler
from batchproof.kinds.batches.search.inputs import Inputs, require_feasible
from batchproof.kinds.batches.search.literals import shortest
from batchproof.kinds.epochs.claims import WholeEpochs
from batchproof.kinds.names import lookup
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.oracle.inputs import whole
from batchproof.oracle.values import Array
from batchproof.report import Report

from . import arguments, saved_draws


@dataclass(frozen=True, kw_only=True)
class Request:
    law: str
    sampler: str | None
    command: str | None
    draws: list[Path] | None
    n: int | None
    weights: str | None
    k: int | None
    groups: Path | None
    require: str | None
    rng: str | None
    max_n: int | None
    formula: bool
    scheduler: str | None
    hints: Hints

    def __post_init__(self) -> None:
        if [self.sampler, self.command, self.draws].count(None) != 2:
            raise InputError("Give either a sampler, as FILE.py:FUNC, or --exec, or --draws.")
        if self.n is not None and self.weights is not None:
            raise InputError("-n stands for equal weights. Give it or --weights, not both.")
        if ":" not in self.law:
            lookup(self.law)

    @property
    def claim(self) -> Any:
        return arguments.function(self.law) if ":" in self.law else self.law

    @property
    def entry(self) -> Entry:
        return lookup(self.claim)

    @property
    def rule(self) -> Any:
        return self.require and arguments.function(self.require)

    def _labels(self, weights: Array | None) -> Array | None:
        n = None if weights is None else weights.shape[-1]
        return files.load_labels(self.groups, n, self.hints) if self.groups else None

    @property
    def _items(self) -> int:
        n = whole(self.n, "-n")
        return n if self.draws else require_feasible(n)

    def _weights(self) -> Array | None:
        if self.weights is None:
            return None if self.n is None else np.ones(self._items)
        kinds: dict[str, Kind] = {"kernel": "square", "matrix": "vectors"}
        return arguments.numbers(self.weights, kinds.get(self.entry.given, "weights"), self.hints)

    def of_sampler(self, options: Options, observer: Observer) -> Report:
        values = self._weights()
        subject: Any = (
            arguments.function(self.sampler) if self.sampler else Exec(self.command or "")
        )
        subject = Sampler(subject, rng=self.rng) if self.rng else subject
        inputs = None if self.max_n is None else Inputs(max_n=self.max_n)
        where: dict[str, Any] = {"weights": values, "k": self.k, "inputs": inputs}
        if self.formula:
            return api.validate_formula(
                subject, self.claim, observer=observer, **where, **_uncounted(options, "--formula")
            )
        with arguments.cluster(self.scheduler) if self.scheduler else nullcontext() as client:
            return api.validate(
                subject,
                self.claim,
                groups=self._labels(values),
                require=self.rule,
                executor=client,
                observer=observer,
                **where,
                **vars(options),
            )

    def of_draws(self, options: Options) -> Report:
        assert self.draws
        if self.weights is None and self.n is None:
            raise InputError(
                "--draws needs the --weights from which the batches were drawn, or -n."
            )
        if self.entry.reports_values:
            raise InputError("A file of draws has no reported values. Name a law instead.")
        if self.weights and Path(self.weights) in self.draws:
            raise InputError("--key names one array, so save the draws and the weights apart.")
        entry = self.entry
        values = entry.read(self._weights())
        claim = cache(partial(entry.claim, values, pair_limit=0))
        draws, logs = saved_draws.draws(
            self.draws, values.shape[-1], self.k, self.hints, claim, isinstance(entry, WholeEpochs)
        )
        assert draws.k
        try:
            entry.require_unambiguous(values, draws.k)
        except Unsupported as reason:
            raise InputError(f"There is no verdict here: {reason}.") from None
        report = api.validate_draws(
            logs,
            self.claim,
            weights=values,
            k=draws.k,
            epoch=self.hints.epoch,
            ranks=len(logs),
            groups=self._labels(values),
            require=self.rule,
            **_uncounted(options, "--draws"),
        )
        readings = ", ".join(filter(None, [*draws.readings, report.notes.get("Read as")]))
        return replace(report, notes=report.notes | {"Read as": readings}) if readings else report

    def with_replay(self, report: Report) -> Report:
        """The report with its replay as a shell command."""
        if not (case := report.counterexample):
            return report
        words = (
            ["batchproof", "validate", self.sampler]
            if self.sampler
            else ["batchproof", "validate", "--exec", self.command]
        )
        words += [
            "--law",
            self.law,
        ]
        words += ["--formula"] if self.formula else []
        weights, n, k = self.weights, self.n, self.k
        if case.weights.ndim == 1 and (case.weights == 1).all() and case.n > 8 and not case.history:
            weights, n, k = None, case.n, case.k
        elif case.is_small and not case.history:
            rows = (",".join(map(shortest, row)) for row in np.atleast_2d(case.weights))
            weights, n, k = ";".join(rows), None, case.k
        flags = {
            "weights": weights,
            "groups": self.groups,
            "require": self.require,
            "rng": self.rng,
            "max-n": None if weights or n else self.max_n,
        }
        words += [f"--{name}={value}" for name, value in flags.items() if value]
        words += ["-n", str(n)] if n else []
        words += ["-k", str(k)] if k else []
        hints = {name: value for name, value in vars(self.hints).items() if value is not None}
        for name, value in (report.options.stated() | hints).items():
            name = name.replace("_", "-")
            words.append(
                f"--{'no-' * (not value)}{name}" if isinstance(value, bool) else f"--{name}={value}"
            )
        return replace(report, replay=joined(words))


def _uncounted(options: Options, flag: str) -> dict[str, Any]:
    """The options as keywords, for a run that calls no sampler."""
    if options.calls:
        raise InputError(f"--calls limits the calls of a sampler, and {flag} makes none. Drop it.")
    return {name: value for name, value in vars(options).items() if name != "calls"}
