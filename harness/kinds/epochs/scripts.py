"""The shortest run with restarts that shows a fault, as a script that needs no batchproof."""

import sys
from collections.abc import Callable, Iterator
from itertools import islice

from batchproof import effort
from batchproof.findings import Finding
from batchproof.kinds.epochs.ranks.host import Recipe
from batchproof.kinds.epochs.ranks.orders import RANK_GAP, Announce, Build, Load, Order, Save, Take

from .launches import Launch, Stops

type Shown = tuple[Launch, Finding]  # a launch that ends in that finding
RANDOMNESS = {
    "generator": "np.random.default_rng({})",
    "random_state": "np.random.RandomState([{}])",
    "python": "random.Random({} << 64)",
    "seed": "{}",
    "torch": "torch.Generator().manual_seed({})",
    "jax": "jax.random.split(jax.random.PRNGKey({}), 1)[0]",
}


def shortest(shown: Shown, shows: Callable[[Build, list[Stops]], Shown | None]) -> Shown:
    """`shows` runs a history. A fault that one run shows is certain, so it spends no alpha."""
    attempts, tried = effort.SHRINKS, set[tuple[Stops, ...]]()
    while True:
        launch = shown[0]
        fresh = (one for one in _simpler(launch.history) if tuple(one) not in tried)
        for history in islice(fresh, attempts):
            attempts -= 1
            tried.add(tuple(history))
            if found := shows(launch.first, history):
                shown = found
                break
        else:
            return shown


def _simpler(history: list[Stops]) -> Iterator[list[Stops]]:
    yield from (history[-count:] for count in (1, 2, 3, 6) if count < len(history))
    yield from ([(), *history[-count:]] for count in (1, 2) if count + 1 < len(history))
    for epoch, stops in enumerate(history):
        before, after = history[:epoch], history[epoch + 1 :]
        if len(history) > 1:
            yield before + after
        for place, stop in enumerate(stops):
            yield [*before, stops[:place] + stops[place + 1 :], *after]
            least = max([0, *stops[:place]])
            for earlier in sorted({least, least + 1, least + 2, stop // 2}):
                if least <= earlier < stop:
                    # The later stops move too, since their distance may be what matters.
                    moved = tuple(one - stop + earlier for one in stops[place:])
                    yield [*before, stops[:place] + moved, *after]


def script(launch: Launch, recipe: Recipe) -> str:
    """`build` and the hooks are the user's own. Between two restarts, the ranks run in turn."""
    writer = ScriptWriter(recipe, launch.first.ranks > 1 or launch.resumed.ranks > 1)
    for order in (one for orders in launch.log for one in orders):
        writer.write(order, groups_items=launch.yields_items)
    body = "\n".join(writer.lines)
    modules = [name for name in ("os", "random", "jax", "torch") if f"{name}." in body]
    indices = "np.ravel(index(one))" if recipe.index else "np.ravel(one)"
    return "\n".join(
        [
            f"import {', '.join(['collections', 'itertools', *modules])}, numpy as np",
            "seen, saved = collections.defaultdict(list), {}",
            body,
            "for epoch, batches in seen.items():",
            f"    items = [int(item) for one in batches for item in {indices}]",
            "    print(f'epoch {epoch}: {len(items)} items, {len(set(items))} distinct:', items)",
        ]
    )


class ScriptWriter:
    def __init__(self, recipe: Recipe, has_ranks: bool) -> None:
        self.recipe, self.has_ranks = recipe, has_ranks
        self.lines: list[str] = []
        self.epoch, self.k, self.size, self.saved_size = 0, 1, 1, 1
        self.is_under_way = False

    def write(self, order: Order, groups_items: bool) -> None:
        recipe = self.recipe
        match order:
            case Build():
                self._build(order)
            case Announce(epoch):
                self.epoch, self.is_under_way = epoch, False
                self._add(f"each_epoch(loader, {epoch})" if recipe.each_epoch else "")
            case Take(steps):
                self._add("" if self.is_under_way else "steps = iter(loader)")
                self.is_under_way = True
                things = steps and steps * (self.k if groups_items else 1)
                taken = "steps" if steps is None else f"itertools.islice(steps, {things})"
                self._add(f"seen[{self.epoch}] += {taken}" if steps != 0 else "")
            case Save():
                self.saved_size = self.size
                saved = "loader.state_dict()" if recipe.resume is True else "loader"
                self._add(f"saved[{'rank' if self.has_ranks else 0}] = {saved}")
            case Load():
                rank = "rank" if self.saved_size >= self.size else f"rank % {self.saved_size}"
                saved = "state[0]" if not self.has_ranks else f"state[{rank}]"
                is_plain = recipe.resume is True
                self._add(
                    f"loader.load_state_dict({saved})" if is_plain else f"resume({saved}, loader)"
                )

    def _add(self, line: str) -> None:
        self.lines += ["    " * self.has_ranks + line] * bool(line)

    def _build(self, build: Build) -> None:
        recipe, self.k, self.size = self.recipe, build.k, build.ranks
        self.lines += ["state, saved = saved, {}  # a restart"] * bool(self.lines)
        self.lines += [f"for rank in range({build.ranks}):"] * self.has_ranks
        if self.has_ranks and "rank" not in recipe.named:
            self._add(f"os.environ.update(RANK=str(rank), WORLD_SIZE='{build.ranks}')")
        seed = f"({build.global_seed(0)} + rank * {RANK_GAP}) % 2**32"
        is_one_seed = build.are_seeded_alike or not self.has_ranks
        self._add(f"seed = {build.global_seed(0) if is_one_seed else seed}")
        seeding = "np.random.seed(seed); random.seed(seed << 32)"
        self._add(seeding + "; torch.manual_seed(seed + 2**31)" * ("torch" in sys.modules))
        is_even = (build.weights == 1).all()
        arguments = [f"np.ones({len(build.weights)})" if is_even else "weights", str(build.k)]
        place = {"rank": "rank" if self.has_ranks else "0", "ranks": str(build.ranks)}
        keywords = {name: place[name] for name in sorted(recipe.named)}
        keywords |= {name: repr(value) for name, value in build.keywords.items()}
        if (kind := recipe.caller.kind) != "global":
            randomness = RANDOMNESS[kind].format(build.seed)
            name = recipe.caller.keyword
            arguments.append(f"{name}={randomness}" if name else randomness)
        arguments += [f"{name}={value}" for name, value in keywords.items()]
        self._add(f"loader = build({', '.join(arguments)})")
