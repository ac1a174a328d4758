"""What shows that one process may stand in for many ranks, where they are too many for a group."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from batchproof.calling.subject import Misuse
from batchproof.clock import OutOfTime
from batchproof.findings import Fault, Flaw
from batchproof.kinds.epochs.ranks.orders import Build
from batchproof.kinds.epochs.ranks.worlds import MAX_GROUP, Worlds

from .epoch import Epoch
from .launches import Launch, Request, Site

FEW = 4  # ranks, that are compared with their stand-in
ADVICE = f"Check it on at most {MAX_GROUP} ranks, each of which gets a process of its own."

type Dealing = Callable[[int], list[list[int]]]
type Plan = list[tuple[Build, list[Request]]]
type Course = tuple[list[Epoch], Flaw | None]  # the epochs, up to any fault that ended them


def require_no_group(site: Site, first: Build, request: Request) -> None:
    """A few ranks must give the same in one process as in real ones, which have a group."""
    if site.worlds.is_stand_in_sound:
        return
    few = first._replace(ranks=-(-FEW // site.replicas) * site.replicas, is_core=False)
    site = replace(site, resume_with={}, examined={}, watch=None)
    plan: Plan = [(few, [request, request])]
    (real,) = _courses(site, plan, lambda size: [[rank] for rank in range(size)])
    (stood_in,) = _courses(site, plan, lambda size: [list(range(size))])
    if real[1] != stood_in[1] or not all(map(Epoch.has_the_batches_of, real[0], stood_in[0])):  # noqa: B912
        raise Misuse(
            f"So many ranks share processes, and have no group. But {few.ranks} ranks gave other "
            f"epochs in that way than in real processes. {ADVICE}"
        )
    site.worlds.is_stand_in_sound = True


def doubt_of_a_fail(site: Site, launches: list[Launch]) -> str:
    """Run these launches again with a process for each rank, some at a time."""
    plan = [(launch.first, launch.requests) for launch in launches]
    size, wave = launches[0].first.ranks, max(MAX_GROUP // site.replicas, 1) * site.replicas
    site = replace(site, watch=None)
    try:
        with site.clock.watching():
            stood_in = _courses(site, plan, site.worlds.dealing)
            flaws = {flaw for _, flaw in stood_in} - {None}
            for start in range(0, size, wave):
                chosen = range(start, start + wave)
                real = _courses(site, plan, _alone(chosen, size), chosen)
                if flaws & {flaw for _, flaw in real}:
                    return ""
                if not flaws and not _agree(real, stood_in, chosen, size, site.replicas):
                    break
            else:
                if not flaws:
                    return ""
    except OutOfTime:
        return "The run ended before it had recurred with a process for each rank. Give it longer."
    return f"The ranks shared processes, and gave other epochs in their own. {ADVICE}"


def _alone(chosen: range, first_size: int) -> Dealing:
    return lambda size: [[rank] for rank in range(size) if rank % first_size in chosen]


def _agree(
    real: list[Course], stood_in: list[Course], chosen: range, size: int, replicas: int
) -> bool:
    def part(epoch: Epoch) -> Epoch:
        ranks = enumerate(epoch.ranks)
        return epoch._replace(ranks=[one for at, one in ranks if at * replicas % size in chosen])

    return all(
        not flaw
        and all(
            part(one).has_the_batches_of(part(other))
            for one, other in zip(ours, theirs, strict=True)
        )
        for (ours, flaw), (theirs, _) in zip(real, stood_in, strict=True)
    )


def _courses(site: Site, plan: Plan, dealing: Dealing, chosen: range | None = None) -> list[Course]:
    """Each launch of the plan, in new processes."""
    courses: list[Course] = []
    with closing(Worlds(site.worlds.recipe, dealing)) as worlds:
        worlds.has_data = site.worlds.has_data
        for first, requests in plan:
            launch, epochs, flaw = Launch(replace(site, worlds=worlds), first, 0, chosen), [], None
            try:
                for request in requests:
                    epochs.append(request(launch))
            except Fault as fault:
                flaw = fault.finding.kind
            launch.end()
            courses.append((epochs, flaw))
    return courses
