"""What `batchproof validate` does, once its options are read."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from batchproof import api, files
from batchproof.calling.conventions import parameters
from batchproof.claims.entry import Entry
from batchproof.engine.session import Observer
from batchproof.files.hints import Hints, Kind
from batchproof.kinds.batches.command_lines import joined
from batchproof.kinds.batches.external import Exec
from batchproof.kinds.batches.functions import Sampler
from batchproof.kinds.batches.search.inputs import Inputs, require_feasible
from batchproof.kinds.batches.search.literals import shortest
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.epochs.claims import WholeEpochs
from batchproof.kinds.epochs.mixtures import Blend
from batchproof.kinds.logs.buckets import MAX_LISTED
from batchproof.kinds.logs.log import Log
from batchproof.kinds.names import is_by_keywords, lookup
from batchproof.kinds.outcomes.arguments import Arguments
from batchproof.kinds.outcomes.claims import Probabilities, Reference
from batchproof.kinds.tokens.logits import Logits
from batchproof.measuring.course import Course
from batchproof.measuring.groups import Grouping
from batchproof.options import Options
from batchproof.oracle import InputError
from batchproof.oracle.inputs import whole
from batchproof.oracle.values import Array
from batchproof.report import Report

from . import arguments, saved_draws


@dataclass(frozen=True, kw_only=True)
class Request:
    law: str | None
    reference: str | None
    probabilities: str | None
    inputs: str | None
    sampler: str | None
    command: str | None
    draws: list[Path] | None
    ranks: int | None
    n: int | None
    weights: str | None
    k: int | None
    groups: Path | None
    require: str | None
    rng: str | None
    max_n: int | None
    formula: bool
    jobs: int | None
    scheduler: str | None
    hints: Hints

    def __post_init__(self) -> None:
        if [self.sampler, self.command, self.draws].count(None) != 2:
            raise InputError("Give either a sampler, as FILE.py:FUNC, or --exec, or --draws.")
        if self.ranks is not None and not self.draws:
            raise InputError("--ranks is for --draws. A loader takes Epochs(build, ranks=...).")
        if self.n is not None and self.weights is not None:
            raise InputError("-n stands for equal weights. Give it or --weights, not both.")
        if [self.law, self.reference, self.probabilities].count(None) != 2:
            raise InputError("Give one claim: --law, or --reference, or --probabilities.")
        if self.inputs and (self.draws or self.max_n is not None):
            raise InputError("--inputs goes with neither --draws nor --max-n. Drop one.")
        of_batches = [self.command, self.draws, self.n, self.weights, self.groups, self.max_n]
        if not self.law and (self.formula or any(one is not None for one in of_batches)):
            raise InputError(
                "--reference and --probabilities take a sampler, as FILE.py:FUNC, and all its "
                "arguments from --inputs. Drop the options that are for batches of items."
            )
        if self.law and ":" not in self.law and not is_by_keywords(self.law):
            lookup(self.law)

    @property
    def claimed(self) -> str:
        return self.law or self.reference or self.probabilities or ""

    @property
    def claim(self) -> Any:
        if self.law and ":" not in self.law:
            return self.law
        named = arguments.function(self.claimed)
        if self.law or isinstance(named, Reference | Probabilities):
            return named
        return Reference(named) if self.reference else Probabilities(named)

    @property
    def entry(self) -> Entry:
        return lookup(self.claim)

    @property
    def rule(self) -> Any:
        return self.require and arguments.function(self.require)

    def _labels(self, weights: Array | None) -> Array | None:
        n = None if weights is None else weights.shape[-1]
        return files.load_labels(self.groups, n, self.hints) if self.groups else None

    def _weights(self) -> Array | None:
        if self.weights is None:
            return None if self.n is None else np.ones(require_feasible(whole(self.n, "-n")))
        kinds: dict[str, Kind] = {"kernel": "square", "matrix": "vectors"}
        return arguments.numbers(self.weights, kinds.get(self.entry.given, "weights"), self.hints)

    def of_sampler(self, options: Options, observer: Observer) -> Report:
        from loky import cpu_count  # which heeds a container's limit

        values = self._weights()
        subject: Any = (
            arguments.function(self.sampler) if self.sampler else Exec(self.command or "")
        )
        subject = Sampler(subject, rng=self.rng) if self.rng else subject
        inputs = None if self.max_n is None else Inputs(max_n=self.max_n)
        inputs = arguments.listed(self.inputs) if self.inputs else inputs
        where: dict[str, Any] = {"weights": values, "k": self.k, "inputs": inputs}
        if self.formula:
            where |= _taken(options, api.validate_formula, "--formula")
            return api.validate_formula(subject, self.claim, observer=observer, **where)
        with arguments.cluster(self.scheduler) if self.scheduler else nullcontext() as client:
            return api.validate(
                subject,
                self.claim,
                groups=self._labels(values),
                require=self.rule,
                jobs=cpu_count() if self.jobs is None else self.jobs,
                executor=client,
                observer=observer,
                **where,
                **vars(options),
            )

    def of_draws(self, options: Options) -> tuple[Report, Course | None]:
        """With what a page would show of the log, unless that has an index out of range."""
        entry = self.entry
        if entry.reports_values:
            raise InputError("A file of draws has no reported values. Name a law instead.")
        if self.weights and Path(self.weights) in (self.draws or []):
            raise InputError("--key names one array, so save the draws and the weights apart.")
        weights = None if self.weights is None else entry.read(self._weights())
        log, n = self._log(weights)
        labels = files.load_labels(self.groups, n, self.hints) if self.groups else None
        report = api.validate_draws(
            log,
            self.claim,
            weights=weights,
            n=self.n,
            k=self.k,
            epoch=self.hints.epoch,
            ranks=self.ranks,
            groups=labels,
            require=self.rule,
            **_taken(options, api.validate_draws, "--draws"),
        )
        if isinstance(entry, Blend):
            course = Course.of_mixture(log, entry.mixture)
        else:
            course = Course(log, Grouping.by(labels, n))
        return report, None if log.first_stray(n) else course

    def _log(self, weights: Array | None) -> tuple[Log, int]:
        paths, entry, k, hints = self.draws or [], self.entry, self.k, self.hints
        if isinstance(entry, Blend):
            n = len(entry.mixture.sources)
            return saved_draws.of_a_stream(paths, n, k, hints)
        if weights is None and self.n is None:
            raise InputError(
                "--draws needs the --weights from which the batches were drawn, or -n."
            )
        n = whole(self.n, "-n") if weights is None else weights.shape[-1]
        if isinstance(entry, WholeEpochs) or (weights is None and n > MAX_LISTED):
            return saved_draws.of_like_items(paths, n, k, hints), n
        claim = partial(entry.claim, entry.read(np.ones(n)) if weights is None else weights)
        return saved_draws.of_a_law(paths, n, k, hints, cache(partial(claim, pair_limit=0))), n

    def with_replay(self, report: Report) -> Report:
        """The report with its replay as a shell command."""
        if not report.counterexample:
            return report
        words = ["batchproof", "validate"]
        words += [self.sampler] if self.sampler else ["--exec", self.command or ""]
        claims = {"law": self.law, "reference": self.reference, "probabilities": self.probabilities}
        words += [f"--{next(name for name in claims if claims[name])}", self.claimed]
        hints = {name: value for name, value in vars(self.hints).items() if value is not None}
        flags = {"formula": self.formula or None} | self._where(report.counterexample)
        flags |= {"groups": self.groups, "require": self.require, "rng": self.rng}
        for name, value in (flags | report.options.stated() | hints).items():
            words += [] if value is None else _flag(name, value)
        return replace(report, replay=joined(words))

    def _where(self, case: Scenario | Arguments | Logits) -> dict[str, Any]:
        """The failed input if it can be written out, and otherwise the search that found it."""
        if isinstance(case, Arguments | Logits):
            # A shell needs less quoting for double quotes.
            code = case.literal if '"' in case.literal else case.literal.replace("'", '"')
            return {"inputs": f"[{code}]" if code else self.inputs}
        if case.weights.ndim == 1 and (case.weights == 1).all() and case.n > 8 and not case.history:
            return {"n": case.n, "k": case.k}
        if case.is_small and not case.history:
            rows = (",".join(map(shortest, row)) for row in np.atleast_2d(case.weights))
            return {"weights": ";".join(rows), "k": case.k}
        search = {"inputs": self.inputs, "max_n": self.max_n}
        return {"weights": self.weights, "n": self.n, "k": self.k} | search


def _flag(name: str, value: Any) -> list[str]:
    name = name.replace("_", "-")
    if isinstance(value, dict):
        return [f"--column={role}={column}" for role, column in value.items()]
    if isinstance(value, bool):
        return [f"--{'no-' * (not value)}{name}"]
    return [f"-{name}", str(value)] if len(name) == 1 else [f"--{name}={value}"]


def _taken(options: Options, function: Callable[..., Report], mode: str) -> dict[str, Any]:
    """The options as keywords of a function that takes only some."""
    taken = parameters(function)
    for name, value in options.stated().items():
        if name not in taken:
            raise InputError(f"{_flag(name, value)[0]} does nothing with {mode}. Drop it.")
    return {name: value for name, value in vars(options).items() if name in taken}
