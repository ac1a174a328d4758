"""Where the ranks of a run are: in this process, in one process each, or many to a process."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from batchproof.calling.subject import Misuse
from batchproof.findings import Fault, Flaw, Remark
from batchproof.oracle.parallel import cores

from .host import Host, Recipe
from .team import Died, RankError, Team

MAX_GROUP = 16  # ranks. Each is connected to every other, and a spawned one holds 300 MB.
STARTING = 30.0  # seconds in which processes that have yet to answer do not count as stuck
OUR_DOING = (
    "No batch had come yet, so that may be for want of something that your launcher sets up. "
    "If so, set it up in build. A rank has RANK, WORLD_SIZE and the like and, on up to "
    f"{MAX_GROUP} ranks, a gloo group if PyTorch is imported."
)


class Place(Protocol):
    """Something that holds ranks."""

    is_closed: bool

    def forget(self, launch: int) -> None: ...

    def ask(self, method: str, errands: dict[int, Any]) -> dict[int, Any]: ...


class Here:
    """A loader without ranks runs in this process."""

    is_closed = False

    def __init__(self, host: Host) -> None:
        self.host = host

    def forget(self, launch: int) -> None:
        self.host.forget({launch})

    def ask(self, method: str, errands: dict[int, Any]) -> dict[int, Any]:
        return {rank: getattr(self.host, method)(rank, one) for rank, one in errands.items()}


def dealt(size: int) -> list[list[int]]:
    """The ranks that each process holds."""
    count = size if size <= MAX_GROUP else min(cores(), MAX_GROUP)
    return [list(range(first, size, count)) for first in range(count)]


class Worlds:
    """The processes of a run. Those of one world size serve all its launches."""

    def __init__(self, recipe: Recipe, dealing: Callable[[int], list[list[int]]] = dealt) -> None:
        self.recipe, self.dealing = recipe, dealing
        self.is_stand_in_sound = False  # whether a few ranks were seen to need no group
        self.teams: dict[int, Team] = {}
        self.has_data = False  # whether any rank has given a batch
        self.waiting = ""  # where the ranks were, when they were last given up

    def place(self, size: int) -> Team:
        if size not in self.teams or self.teams[size].is_closed:
            self.teams[size] = Team(self.recipe, size, self.dealing(size))
        return self.teams[size]

    def ask(self, team: Place, method: str, errands: dict[int, Any]) -> dict[int, Any]:
        try:
            results = team.ask(method, errands)
        except RankError as raised:
            self._note(raised.results)
            raise self._blamed(raised, is_one_of_several=len(errands) > 1) from None
        except BaseException:
            self.waiting = team.waiting if isinstance(team, Team) else ""
            raise
        self._note(results)
        return results

    def _note(self, results: dict[int, Any]) -> None:
        self.has_data = self.has_data or any(reply.batches for reply in results.values())

    def _blamed(self, raised: RankError, is_one_of_several: bool) -> BaseException:
        error = raised.error
        if not isinstance(error, Fault):
            return error
        finding = error.finding
        if is_one_of_several and not isinstance(error, Died):
            finding = replace(finding, advice=f"That was on rank {raised.rank}. {finding.advice}")
        if finding.kind is Flaw.EXCEPTION and not self.has_data:
            return Misuse(f"{finding.text} {OUR_DOING}")
        return Fault(finding)

    @property
    def progress(self) -> int:
        """A number that changes while processes start."""
        now = time.monotonic()
        teams = (team for team in list(self.teams.values()) if not team.has_answered)
        return int(now) if any(now < team.started + STARTING for team in teams) else 0

    def remarks(self) -> list[Remark]:
        remarks = [Remark("Waiting", self.waiting, is_for_timeouts=True)] * bool(self.waiting)
        for size, team in self.teams.items():
            if size > MAX_GROUP:
                text = (
                    f"The {size:,} ranks shared processes, after a few had run alike in real ones."
                )
                remarks.append(Remark("Shared processes", text, is_caveat=True))
            elif size > 1:
                text = f"real processes, with {'a gloo' if team.has_group else 'no'} group"
                if team.is_forked:
                    text += ". As forks, they share the hash seed and whatever was made on import"
                remarks.append(Remark("Ranks", text, -1))
        return remarks

    def close(self) -> None:
        for team in self.teams.values():
            team.dismiss()
        for team in self.teams.values():
            team.close()
