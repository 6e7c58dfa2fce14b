"""Ban a worker from a dataset. Their votes stay stored, and are set aside."""

from collections.abc import Iterable

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.datasets.config import read_config
from crowd_pipeline.lake.datasets.dataset import unknown_dataset
from crowd_pipeline.lake.datasets.refused_workers import RefusedWorkers, is_erased, spellings
from crowd_pipeline.lake.importing.revision import Revision, revising
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.storage.layout import Lake, LakeLike
from crowd_pipeline.lake.workers.roster import Voter, matching, resolve, roster


def banned_workers(lake: LakeLike, dataset: str) -> frozenset[str]:
    """The workers who are banned from a dataset. It reads one small file.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.

    Returns:
        Their names. Ask it with `in`, and with the platform before the name: `"desk:ann" in banned` is true
        if `ann` or `desk:ann` is banned. It is also true of an erased worker, whose name the set lacks.

    Example:
        >>> "desk:ann" in banned_workers("data_lake", "birds")
        False
    """
    return RefusedWorkers.of(read_config(Lake.open(lake).raw(dataset)))


def ban_worker(lake: LakeLike, dataset: str, worker: str | int) -> dict[str, int]:
    """Stop using a worker's votes: in past and future batches, and in jobs. The dataset then needs a run.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.
        worker: `desk:ann` for one platform's worker, or `ann` for that id on every platform. They need not
            have voted yet.

    Returns:
        The votes and answers that no longer count, by the names that the ban covers.

    Raises:
        InputError: There is no such dataset, or no vote in its files would be left.

    Example:
        >>> ban_worker("data_lake", "birds", "ann")  # doctest: +SKIP
        {'ann': 45}
    """
    with revising(Lake.open(lake), dataset) as revision:
        voters, config = _voters(revision), revision.dataset.config
        names = [name for name in resolve(worker, voters) if not is_erased(name, config)]
        _store(revision, {*config.banned, *names})
    return {name: voters[name].votes for name in matching(names, voters)}


def unban_worker(lake: LakeLike, dataset: str, worker: str | int) -> None:
    """Use a banned worker's votes again. The dataset then needs a run.

    Args:
        lake: The lake, or its folder or URL.
        dataset: The dataset's name.
        worker: Their name, with or without its platform.

    Raises:
        InputError: There is no such dataset, or the worker is not banned.

    Example:
        >>> unban_worker("data_lake", "birds", "ann")  # doctest: +SKIP
    """
    with revising(Lake.open(lake), dataset) as revision:
        if revision.is_new:
            raise unknown_dataset(revision.lake, dataset)
        config, worker = revision.dataset.config, str(worker).strip()
        names = {*spellings(worker), config.workers.get(worker)}
        lifted = {name for name in config.banned if name in names or worker in spellings(name)}
        if worker.isdigit() and len(lifted) > 1:
            raise InputError(f"Several banned workers have this id. Name one of {some(sorted(lifted), 20)}.")
        if not lifted:
            others = f"The banned are {some(config.banned, 20)}." if config.banned else "Nobody is."
            why = "That worker was erased, which cannot be undone." if is_erased(worker, config) else others
            raise InputError(f"{worker!r} is not banned from {dataset}. {why}")
        _store(revision, set(config.banned) - lifted, check=False)


def _voters(revision: Revision) -> dict[str, Voter]:
    if revision.is_new:
        raise unknown_dataset(revision.lake, revision.dataset.name)
    return roster(revision.lake, revision.inputs)


def _store(revision: Revision, banned: Iterable[str], check: bool = True) -> None:
    check_ledger(revision.lake, revision.dataset.name)
    revision.configure(banned=tuple(sorted(banned)))
    if check and revision.dataset.of("annotations"):
        _ = revision.inputs.joined  # Raises if no vote is left.
    # The ledger first: if this is cut short, the command has not yet taken effect and can be repeated.
    ban_in_jobs(revision)
    revision.commit(check=False)


def ban_in_jobs(revision: Revision) -> None:
    """Make the exclusions in the dataset's jobs agree with the revision's bans."""
    if ledger.exists(revision.lake.ledger_url):
        from crowd_pipeline.lake.ledger.erasure import apply_bans

        apply_bans(revision.lake, revision.dataset.name, RefusedWorkers.of(revision.dataset.config))
