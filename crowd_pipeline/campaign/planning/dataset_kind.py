"""A dataset has one kind of answer, and its jobs ask for that kind.

The first job decides it if no vote has.
"""

from crowd_pipeline.campaign.answer_kinds import ANSWER_KINDS
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import Terms
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answer_kinds.choice import LONE
from crowd_pipeline.lake import Dataset, Inputs, latest_result, open_dataset, revising


def with_dataset_kind(store: JobStore, spec: JobSpec) -> JobSpec:
    """The spec with its dataset's kind of answer. Raises `InputError` if it asks for another."""
    dataset = open_dataset(store.lake, spec.dataset)
    kind = _kind_of(store, dataset) or spec.answer_kind
    if kind not in ANSWER_KINDS:
        raise InputError(
            f"A job takes one question that is answered with classes, a rating, tags or pairs, and "
            f"{dataset.name} has {kind}. Make a dataset for it with `run FILE --name NAME`, and --question "
            "or --kind."
        )
    if kind != spec.answer_kind and "answer_kind" in spec.model_fields_set:
        raise InputError(
            f"The answers to {dataset.name} are of the kind {kind}, so its jobs cannot ask for the kind "
            f"{spec.answer_kind}. Import its items as another dataset for that."
        )
    if spec.levels:
        _check_levels(store, dataset, spec.levels)
    if kind == spec.answer_kind:
        return spec
    return JobSpec(**spec.model_dump(exclude_unset=True) | {"answer_kind": kind})


def save_dataset_kind(store: JobStore, terms: Terms) -> None:
    """Before a launch, save what the dataset's runs must know to read the job's answers."""
    spec = terms.spec
    with_dataset_kind(store, spec.model_copy(update={"answer_kind": spec.answer_kind}))
    if not (settings := spec.asks_for.settings(terms.options)):
        return
    with revising(store.lake, spec.dataset) as revision:
        dataset = revision.dataset
        if dataset.of("annotations") and not spec.levels:
            return
        revision.configure(settings=dataset.config.settings | settings)
        revision.commit(check=False)


def _kind_of(store: JobStore, dataset: Dataset) -> str | None:
    """None while nothing has decided it."""
    kinds = dataset.kept_kinds if dataset.settings.kind == "auto" else {}  # That reads no file of votes.
    if not kinds and dataset.of("annotations"):
        kinds = Inputs(dataset).kinds
    if kinds:
        return kinds.get(LONE, "several questions")
    earlier = (terms.spec.answer_kind for _, terms in store.jobs(dataset.name))
    return next(earlier, None) or dataset.settings.kind_of(LONE)


def _check_levels(store: JobStore, dataset: Dataset, levels: tuple[str, ...]) -> None:
    """A job may offer a level that nobody has chosen yet, but must keep the others and their order."""
    result = latest_result(store.lake, dataset.name)
    known = list(dataset.settings.levels or (result.summary["classes"] if result else ()))
    if [level for level in levels if level in known] != known:
        raise InputError(
            f"The ratings of {dataset.name} have the levels {some(known, 12)}. Give those, or leave them out."
        )
