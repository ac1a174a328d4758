"""The inputs for a sampler whose weights change: which weights, and by which routes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from .candidates import mild
from .routes import Abilities, Planner, Route, huge, reordered, without_the_heaviest
from .scenario import Scenario
from .space import InputSpace

MAX_HELD = 5000  # items, in a searched input that has a history
FEW = 12  # items, up to which the long routes are taken
SMALL_CAPACITIES, LARGE_CAPACITIES = (3, 4, 8), (2500, 4096)


def routed(
    scenario: Scenario, route: Route, abilities: Abilities, space: InputSpace, seed: int
) -> Scenario | None:
    """The input, as this route reaches it. In a search it may end at other weights."""
    weights, rng = scenario.weights, scenario.rng(seed)
    rng = np.random.default_rng([int(rng.integers(2**32)), route.spare, route.evicted])
    choices = (route.decoys(weights, rng), reordered(weights, rng))
    accepted = (rows for rows in choices if all(space.accepts(row, scenario.k) for row in rows))
    history = Planner(route, abilities, scenario.n, rng).history(
        weights, next(accepted, weights[None])
    )
    reached = space.permitted(replace(scenario, history=history))
    if reached and space.is_searched:
        return space.admit(reached)
    return reached if reached and np.array_equal(reached.weights, weights) else None


def with_updates(space: InputSpace, seed: int) -> list[Scenario]:
    """For a sampler that is built once: its plain inputs, and some of them after updates."""
    plain = [one for one in space.scenarios if one.n > 1 and not one.history and not one.invalid]
    core = [one for one in plain if one.core]
    plans = [(base, route) for base in core[:5] for route in (Route(plan="whole"), Route())]
    plans += [(base, route) for base in core[:2] for route in _long_routes(base, space)]
    for base, route in zip(_one_of_each_size(plain), cycle([Route(), Route(plan="whole")])):
        base = _heavy_at_the_ends(base, route, space) if base.n > 200 else base
        plans.append((replace(base, is_glance=True), route))
    abilities = Abilities("built", can_update=True)
    found = (routed(replace(one, core=False), how, abilities, space, seed) for one, how in plans)
    updated = [one for one in found if one and one.history and one.history.updates]
    # One of them is core, so that a pass bounds what updates do too.
    updated[:1] = [replace(one, core=True) for one in updated[:1]]
    return _in_order([*space.scenarios, *updated])


def with_additions(space: InputSpace, abilities: Abilities, seed: int) -> list[Scenario]:
    """For a buffer, which comes by all its weights through a history."""
    plain = [one for one in space.scenarios if not one.history]
    plans = _searched(plain, space, seed) if space.is_searched else _listed(plain, space)
    found = (routed(scenario, route, abilities, space, seed) for scenario, route in plans)
    distinct: dict[tuple[int, ...], Scenario] = {}
    for scenario in [*(one for one in space.scenarios if one.history), *filter(None, found)]:
        distinct.setdefault(scenario.identity, scenario)
    return _in_order(list(distinct.values()))


def wrapped(n: int) -> Route:
    """The route that shows the most, if there is to be only one."""
    return Route(evicted=n + n // 3 + 1)


def _fill_levels(n: int) -> list[Route]:
    """Nearly empty, just full and wrapped, with the newest item at each end and in between."""
    return [
        Route(spare=3, last="update"),
        Route(evicted=1),
        Route(),
        Route(evicted=2 * n + n // 2, last="update"),
        wrapped(n),
        Route(spare=1),
        Route(evicted=n),
        Route(spare=4096 - n % 4096),
        Route(evicted=n - 1, last="update", plan="whole"),
        Route(spare=2 * n + 1000, last="update"),
        Route(evicted=n // 2 + 1),
    ]


def _long_routes(base: Scenario, space: InputSpace) -> Iterator[Route]:
    if base.n > FEW:
        return
    yield from (Route(plan="loop", last="add"), Route(plan="loop", last="update"))
    if any(not one.weights.all() for one in space.scenarios):
        yield Route(plan="whole", last="update", decoys=without_the_heaviest)
    if base.weights.all():
        yield Route(plan="drift", last="update", decoys=huge)


def _searched(
    plain: list[Scenario], space: InputSpace, seed: int
) -> Iterator[tuple[Scenario, Route]]:
    # Filling a large buffer takes long, so that is not repeated for batches as large as itself.
    plain = [one for one in plain if not one.invalid and (min(one.n, one.k) < 500 or one.core)]
    for turn, base in enumerate(plain):
        levels = _fill_levels(base.n)
        route = levels[turn % len(levels)]
        is_spiked = base.n > 2 * FEW and not base.core and turn % 3 == 1
        yield (_heavy_at_the_ends(base, route, space) if is_spiked else base), route
    for base in [replace(one, core=False) for one in plain if one.core][:1]:
        yield from ((base, route) for route in _long_routes(base, space))
        if base.n <= FEW and base.weights.all():
            yield base, Route(evicted=100 * base.n, plan="whole", last="update", decoys=huge)
    rng = np.random.default_rng(seed)
    for n in SMALL_CAPACITIES:
        for route in _fill_levels(n):
            if small := space.adapt(Scenario(rng.permutation(np.arange(1.0, n + 1)), 2), rng):
                yield small, route
    for n in LARGE_CAPACITIES:
        for route in Route(), wrapped(n), Route(evicted=n, last="update"):
            if large := space.adapt(Scenario(mild(n, rng), 32), rng):
                yield _heavy_at_the_ends(large, route, space), route


def _listed(plain: list[Scenario], space: InputSpace) -> Iterator[tuple[Scenario, Route]]:
    for base in plain:
        if base.invalid:
            continue
        yield base, Route(evicted=base.n // 3 + 1, last="update")
        other = replace(base, core=False)
        # If new items take the largest weight, only this route can end in an addition.
        yield other, Route(evicted=int(base.weights.argmax()) + 1, plan="whole", decoys=reordered)
        if base.n <= MAX_HELD:
            routes = [*_fill_levels(base.n), *_long_routes(base, space)]
            yield from ((other, route) for route in routes)


def _heavy_at_the_ends(scenario: Scenario, route: Route, space: InputSpace) -> Scenario:
    """An error in the first or last slot, or the newest or oldest item, then shows at any size."""
    heavy, n = scenario.weights.copy(), scenario.n
    heavy[[0, -1, (route.evicted - 1) % n, route.evicted % n]] = heavy.sum() / 4
    return replace(scenario, weights=heavy) if space.accepts(heavy, scenario.k) else scenario


def _one_of_each_size(scenarios: list[Scenario]) -> list[Scenario]:
    """With batches of a usual size, since a few of those say much."""
    by_fitness = sorted(scenarios, key=lambda one: -abs(np.log(one.k / 32)))
    by_size = {one.n: one for one in by_fitness if 6 < one.n <= MAX_HELD and not one.core}
    return [by_size[n] for n in sorted(by_size)]


def _in_order(scenarios: list[Scenario]) -> list[Scenario]:
    """The core comes first, and small inputs before large ones."""
    return sorted(scenarios, key=lambda one: (not one.core, one.n > FEW and one.n))
