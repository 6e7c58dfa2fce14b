"""Who has voted in a dataset, in its files or in its jobs, and whom a user means by a name."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.inputs import Inputs
from crowd_pipeline.lake.datasets.refused_workers import canonical, is_erased, spellings
from crowd_pipeline.lake.storage.layout import Lake


@dataclass
class Voter:
    votes: int = 0
    ids: set[str] = field(default_factory=set)
    """What each platform or format calls them, such as `mturk:A17` and `desk:ann`."""


def roster(lake: Lake, inputs: Inputs) -> dict[str, Voter]:
    """Each worker under their name in the dataset, the banned too."""
    voters: dict[str, Voter] = {}
    config = inputs.dataset.config
    found = []
    for question in inputs.kinds if inputs.dataset.of("annotations") else ():
        for named in inputs.named_votes(question):
            votes = named.votes["worker"].value_counts().to_dict()
            found += [(full, name, votes.pop(name, 0)) for full, name in named.names.items()]
    if ledger.exists(lake.ledger_url):
        from crowd_pipeline.lake.ledger.erasure import job_workers

        answers = job_workers(lake, inputs.dataset.name)
        found += [(full, config.workers.get(full, full), count) for full, count in answers.items()]
    for full, name, count in found:
        if not is_erased(full, config):
            voter = voters.setdefault(name, Voter())
            voter.votes += count
            voter.ids.add(full)
    return voters


def resolve(worker: str | int, voters: dict[str, Voter]) -> list[str]:
    """The names to ban or erase, when a user says `worker`.

    An id without a platform means that id on every platform. A number does not, since each platform has a
    user 1. Nor does an id that `[workers]` has given another name: it means that person.
    """
    if not (worker := canonical(worker)):
        raise InputError("Name a worker. `crowd-pipeline workers list DATASET` shows them.")
    meant = [worker] if worker in voters else matching([worker], voters)
    if worker.isdigit() and len(meant) > 1:
        raise InputError(f"Several workers have the id {worker}. Name one of {some(meant, 20)}.")
    if worker.isdigit() and meant:
        return sorted(voters[meant[0]].ids)
    renamed = [name for name in meant if not any(name in spellings(full) for full in voters[name].ids)]
    return renamed if renamed and renamed == meant else [worker, *renamed]


def typo_hint(dataset: str, worker: str, names: Iterable[str]) -> str:
    folded = {name.casefold(): name for name in names}
    close = get_close_matches(worker.casefold(), folded, n=1)
    return f"Did you mean {folded[close[0]]}?" if close else f"See `crowd-pipeline workers list {dataset}`."


def unknown_worker(dataset: str, worker: str, voters: dict[str, Voter]) -> InputError:
    hint = typo_hint(dataset, worker, voters)
    return InputError(f"{dataset} has no worker called {worker!r}. {hint}")


def matching(names: list[str], voters: dict[str, Voter]) -> list[str]:
    """The voters whom any of these names covers."""
    return [
        name
        for name, voter in voters.items()
        if any(spelling in names for each in (name, *voter.ids) for spelling in spellings(each))
    ]
