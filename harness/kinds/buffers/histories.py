"""The inputs for a sampler whose weights change: which weights, and by which routes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from batchproof.kinds.batches.search.candidates import mild
from batchproof.kinds.batches.search.scenario import Scenario
from batchproof.kinds.batches.search.space import InputSpace

from .lived import Lived
from .routes import (
    Abilities,
    Planner,
    Route,
    heavier,
    huge,
    lighter,
    reordered,
    without_the_heaviest,
)

MAX_PLANNED, MAX_HELD = 5000, 20_000  # items in a searched input that has a history
FEW = 24  # items, above which an error in one shows only if that one is heavy
SMALL_CAPACITIES, LARGE_CAPACITIES = (3, 4, 8), (2500, 4096)

WRAPPED = Route(laps=4 / 3, more=1)  # which shows the most, if there is to be only one
# Nearly empty, just full and wrapped, with the newest item at each end and in between.
FILL_LEVELS = [
    Route(spare=3, last="update"),
    Route(more=1),
    Route(),
    Route(laps=2.5, last="update"),
    WRAPPED,
    Route(spare=1),
    Route(laps=1),
    Route(spare=4092),
    Route(laps=1, more=-1, last="update", plan="whole"),
    Route(spare=1000, last="update"),
    Route(laps=0.5, more=1),
]
LONG_ROUTES = [
    Route(plan="loop", last="update", is_spiked=True),
    Route(plan="loop", last="add"),
    Route(plan="drift", last="update", old_weights=huge),
    Route(plan="long"),
    Route(plan="whole", last="update", old_weights=without_the_heaviest),
]
MANY_LAPS = [Route(laps=100, plan="whole", last="update", old_weights=huge), Route(laps=20.5)]
# Where a count of additions overflows. Its ring then skips, unless the capacity divides that count.
OVERFLOWS = Route(plan="marks", marks=(1 << 8, 1 << 15, 1 << 16))


def routed(scenario: Lived, abilities: Abilities, space: InputSpace, seed: int) -> Lived | None:
    """The input, as its route reaches it. In a search, or if loose, it may end at other weights."""
    route = scenario.route or replace(WRAPPED, is_spiked=True)
    is_loose = space.is_searched or route.is_loose
    if route.is_spiked and scenario.n > FEW and is_loose:
        scenario = _heavy_at_the_ends(scenario, route.evicted(scenario.n), space)
    weights, key = scenario.weights, [*scenario.identity, route.spare, route.evicted(scenario.n)]
    rng = np.random.default_rng([seed, *key])
    choices = (route.old_weights(weights, rng), reordered(weights, rng))
    accepted = (rows for rows in choices if all(space.accepts(row, scenario.k) for row in rows))
    old_weights = next(accepted, weights[None])
    history = Planner(route, abilities, scenario.n, rng).history(weights, old_weights)
    reached = replace(scenario, history=history).permitted(space)
    if reached and space.is_searched:
        admitted = space.admit(reached)
        return Lived.of(admitted) if admitted else None
    return reached if reached and (is_loose or np.array_equal(reached.weights, weights)) else None


def with_updates(space: InputSpace, abilities: Abilities, seed: int) -> list[Lived]:
    """For a sampler that is built once: its plain inputs, and some of them after updates."""
    plain = [one for one in _lived(space) if one.n > 1 and not one.history and not one.invalid]
    core = [one for one in plain if one.core]
    routes = [Route(plan="half"), Route(plan="whole"), Route()]
    plans = [plan for base in core[:5] for plan in _by_each(base, routes)]
    plans += [plan for base in core[:1] for plan in _by_each(base, _long_routes(space))]
    if not space.is_searched:
        plans += [plan for base in core[:5] for plan in _nearby(base, space, seed)]
    for base, route in zip(_one_of_each_size(plain), cycle(routes)):
        plans.append(replace(base, is_brief=True, route=replace(route, is_spiked=base.n > 200)))
    found = (routed(plan, abilities, space, seed) for plan in plans)
    updated = [one for one in found if one and one.history and one.history.updates]
    # One of them is core, so that a pass bounds what updates do too.
    updated[:1] = [replace(one, core=True) for one in updated[:1]]
    return _in_order([*_lived(space), *updated])


def with_additions(space: InputSpace, abilities: Abilities, seed: int) -> list[Lived]:
    """For a buffer, which comes by all its weights through a history."""
    plain = [one for one in _lived(space) if not one.history and not one.invalid]
    plans = _searched(plain, space, seed) if space.is_searched else _listed(plain, space, seed)
    found = (routed(plan, abilities, space, seed) for plan in plans)
    return _in_order([*(one for one in _lived(space) if one.history), *filter(None, found)])


def _lived(space: InputSpace) -> list[Lived]:
    return list(map(Lived.of, space.scenarios))


def _by_each(base: Lived, routes: Iterable[Route]) -> list[Lived]:
    return [replace(base, core=False, route=route) for route in routes]


def _long_routes(space: InputSpace) -> list[Route]:
    has_zeros = any(not one.weights.all() for one in _lived(space))
    return [one for one in LONG_ROUTES if has_zeros or one.old_weights is not without_the_heaviest]


def _searched(plain: list[Lived], space: InputSpace, seed: int) -> Iterator[Lived]:
    for base in plain[:1]:
        yield from _by_each(base, [*_long_routes(space), *MANY_LAPS, OVERFLOWS])
    # Filling a large buffer takes long, so that is not repeated for batches as large as itself.
    usual = (one for one in plain if one.core or (one.n <= MAX_PLANNED and min(one.n, one.k) < 500))
    for turn, (base, route) in enumerate(zip(usual, cycle(FILL_LEVELS))):
        yield replace(base, route=replace(route, is_spiked=not base.core and turn % 3 == 1))
    rng = np.random.default_rng(seed)
    for n in SMALL_CAPACITIES:
        for route in FILL_LEVELS:
            if small := space.adapt(Scenario(rng.permutation(np.arange(1.0, n + 1)), 2), rng):
                yield replace(Lived.of(small), route=route)
    for n in LARGE_CAPACITIES:
        for route in Route(), WRAPPED, Route(laps=1, last="update"):
            if large := space.adapt(Scenario(mild(n, rng), 32), rng):
                yield replace(Lived.of(large), route=replace(route, is_spiked=True))


def _listed(plain: list[Lived], space: InputSpace, seed: int) -> Iterator[Lived]:
    for base in plain:
        yield replace(base, route=Route(laps=1 / 3, more=1, last="update"))
        # If new items take the largest weight, only this route can end in an addition.
        routes = [Route(more=int(base.weights.argmax()) + 1, plan="whole", old_weights=reordered)]
        if base.n <= MAX_PLANNED:
            routes += [*FILL_LEVELS, Route(plan="half"), *_long_routes(space)]
        if base is plain[0] and base.n < OVERFLOWS.marks[-1]:
            routes.append(OVERFLOWS)
        yield from _by_each(base, routes)
        yield from _nearby(base, space, seed)


def _nearby(base: Lived, space: InputSpace, seed: int) -> list[Lived]:
    """Other weights at a given size.

    A history that must end at the given ones overwrites what a new item got, and those may be too
    round or too even to show a wrong update.
    """
    weights = base.weights * mild(base.n, np.random.default_rng(seed))
    if not space.claims_differ(base.weights, weights, base.k):
        return []
    routes = [Route(more=1, plan="whole", old_weights=heavier)]
    if base.n <= MAX_PLANNED:
        routes += [*FILL_LEVELS[:5], Route(plan="whole", old_weights=lighter)]
    loose = (replace(route, is_loose=True, is_spiked=True) for route in routes)
    return _by_each(replace(base, weights=weights), loose)


def _heavy_at_the_ends(scenario: Lived, evicted: int, space: InputSpace) -> Lived:
    """An error in the first or last slot, or the newest or oldest item, then shows at any size."""
    heavy, n = scenario.weights.copy(), scenario.n
    heavy[[0, -1, (evicted - 1) % n, evicted % n]] = heavy.sum() / 4
    return replace(scenario, weights=heavy) if space.accepts(heavy, scenario.k) else scenario


def _one_of_each_size(scenarios: list[Lived]) -> list[Lived]:
    """With batches of a usual size, since a few of those say much."""
    by_fitness = sorted(scenarios, key=lambda one: -abs(np.log(one.k / 32)))
    by_size = {one.n: one for one in by_fitness if 6 < one.n <= MAX_PLANNED and not one.core}
    return [by_size[n] for n in sorted(by_size)]


def _in_order(scenarios: list[Lived]) -> list[Lived]:
    """Each once. The core comes first, and small inputs before large ones."""
    distinct: dict[tuple[int, ...], Lived] = {}
    for scenario in sorted(scenarios, key=lambda one: (not one.core, max(one.n, 12))):
        distinct.setdefault(scenario.identity, scenario)
    return list(distinct.values())
