"""Plan a job beside the dataset's other jobs, and enter it in the ledger once."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowd_pipeline.campaign.money import to_money, to_units
from crowd_pipeline.campaign.planning.cascade import allowance, claim, sample_warning
from crowd_pipeline.campaign.planning.catalogue import Catalogue
from crowd_pipeline.campaign.planning.plan import Plan, check_names, choose_items, make_plan
from crowd_pipeline.campaign.platforms import platform_class
from crowd_pipeline.campaign.platforms.model.completions import NOT_AN_OPTION, REFUSED
from crowd_pipeline.campaign.platforms.model.endpoint import current_server, is_local
from crowd_pipeline.campaign.reporting import Record
from crowd_pipeline.campaign.running.job_state import ACTIVE, state_of
from crowd_pipeline.campaign.running.job_store import JobStore
from crowd_pipeline.campaign.spec import JobSpec
from crowd_pipeline.campaign.terms import Terms, tested_quality
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.lake import latest_result, ledger, open_dataset, refresh
from crowd_pipeline.lake.ids import are_among
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.receipts import check_ledger, used_job_names
from crowd_pipeline.lake.ledger.schema import Job
from crowd_pipeline.lake.storage.names import refuse_reserved
from crowd_pipeline.progress import Progress


def plan_job(store: JobStore, spec: JobSpec, items: Sequence[str] | None, progress: Progress) -> Plan:
    check_names(spec)
    check_ledger(store.lake)
    platform_class(spec.platform).abilities.require(spec)
    if spec.after and "guidelines" not in spec.model_fields_set:
        with store.reading(spec.after) as (_, earlier):
            spec = spec.model_copy(update={"guidelines": earlier.spec.guidelines})
    endpoint = _endpoint(spec) if spec.model else None
    catalogue = _catalogue(store, spec, progress)
    ids = None if items is None else sorted(set(map(str, items)))
    among = _among(store, spec, catalogue, ids)
    given = sorted(among["item"]) if among is not None and spec.after else ids
    terms = Terms(
        spec=spec,
        classes=catalogue.classes,
        result=catalogue.published.id if catalogue.published else "",
        descriptions=catalogue.descriptions,
        endpoint=endpoint,
        given_items=None if given is None else hashlib.sha256(repr(given).encode()).hexdigest(),
        qualities=_qualities(store, spec),
    )
    twin = find_twin(store, terms)
    if spec.name and twin is None:
        refuse_reserved(spec.name)
    jobs = store.jobs(spec.dataset)
    if twin is None and ids is None and (spec.after or spec.kind == "label"):
        # The labels or the doubtful items have changed, but the same settings would find nothing new.
        covered = _labelled(store, terms, jobs).union(pd.Index(catalogue.gold["item"]))
        covered = covered.union(_busy(store, spec, jobs))
        if are_among((catalogue.every_item if among is None else among)["item"], covered).all():
            twin = next((job for job, its in reversed(jobs) if its.spec == spec), None)
    others = [(job, its) for job, its in jobs if twin is None or job.id < twin.id]
    taken = _busy(store, spec, others)
    if ids is None:
        taken = taken.union(_labelled(store, terms, others))
    # Each job draws a fresh sample, though a preview and its launch draw the same.
    rng = np.random.default_rng([spec.seed, len(others)])
    chosen = choose_items(spec, catalogue, among, taken, rng)
    plan = make_plan(terms, catalogue, chosen, None if twin else allowance(spec, others), rng)
    warnings = [plan.warning, sample_warning(spec, chosen, others)]
    return replace(
        plan,
        repeats=twin.name if twin else None,
        warning=" ".join(filter(None, warnings)) or None,
        # Where answers are free, a budget can never be spent.
        largest_cost=plan.largest_cost if plan.full_cost else to_money(0),
    )


def _endpoint(spec: JobSpec) -> str:
    address = current_server().address
    if spec.input_price is None and not is_local(address):
        raise InputError(
            f"To know what {spec.model} at {address} can cost, give the prices of a million tokens with "
            "--input-price and --output-price. Give 0 if it is free."
        )
    return address


def _catalogue(store: JobStore, spec: JobSpec, progress: Progress) -> Catalogue:
    """The dataset with its latest result, which is made or renewed first if the job depends on it."""
    lake, result = store.lake, latest_result(store.lake, spec.dataset)
    position = ledger.position(lake.ledger_url, spec.dataset)
    behind = result is None or result.manifest.ledger_position < position
    if spec.kind == "relabel" and spec.sampling == "least-sure":
        renew = behind
    elif spec.kind != "label":
        # An audit is of the model as retrained on everything collected so far.
        renew = result is None or spec.kind == "audit"
    elif spec.sampling == "least-sure" or spec.label is not None or spec.review:
        renew = behind
    else:
        renew = result is None and bool(open_dataset(lake, spec.dataset).of("annotations"))
    kind = spec.asks_for
    catalogue = kind.catalogue(
        lake, spec, refresh(lake, spec.dataset, progress=progress) if renew else result
    )
    if spec.kind == "label" and not kind.own_options and len(catalogue.classes) < 2:
        raise InputError(
            f"A label job needs a list of at least two {kind.words.options}. Give it: "
            f"crowd-pipeline add {spec.dataset} FILE --as classes"
        )
    return catalogue


def find_twin(store: JobStore, terms: Terms) -> Job | None:
    """The job that these terms launched before, if launching them now would be a repeat."""
    spec = terms.spec
    for job, its in reversed(store.jobs(None if spec.name else spec.dataset)):
        alike = (its.spec, its.endpoint) == (spec, terms.endpoint)
        same = alike and its.given_items == terms.given_items
        if alike and spec.after and (job.name == spec.name or job.state == "launching"):
            return job  # More items may have become doubtful since, but this job is the one that is meant.
        if job.name == spec.name:
            if not same:
                raise InputError(
                    f"There is a job called {spec.name} already, with other settings. Name it anew."
                )
            return job
        state = state_of(job, its)
        if same and (
            state in ACTIVE or (state == "finished" and its.result == terms.result and not spec.review)
        ):
            return job
    return None


def enter_job(store: JobStore, plan: Plan) -> str:
    """Write a planned job to the ledger, unless it is there. Returns its name."""
    if plan.repeats:
        return plan.repeats
    spec, questions = plan.spec, plan.questions
    with store.ledger.alone("new job"):
        check_ledger(store.lake)
        if twin := find_twin(store, plan.terms):
            return twin.name
        regular = questions[questions["role"] == "regular"]
        if are_among(regular["item"], _busy(store, spec, store.jobs(spec.dataset))).any():
            raise InputError(
                "Another job has taken some of these items since the plan was made. Plan it again."
            )
        starts_at_once = spec.model or platform_class(spec.platform).abilities.serves
        job = Job(
            name=_free_name(store, spec),
            key=secrets.token_hex(16),
            dataset=spec.dataset,
            kind=spec.kind,
            question=spec.question,
            platform=spec.platform,
            state="running" if starts_at_once else "launching",
            terms=plan.terms.model_dump(mode="json"),
            created=store.clock(),
            budget=to_units(plan.largest_cost),
            questions=plan.items,
            settled=plan.already_sure,
            turn=len(questions),
        )
        jobs = store.jobs(spec.dataset)
        with store.ledger.write() as session:
            claim(session, spec, job.budget, jobs)
            records.add_job(session, job, questions)
        check_ledger(store.lake, spec.dataset)  # Leaves the job's receipt in the lake.
        return job.name


def _free_name(store: JobStore, spec: JobSpec) -> str:
    """A name that gives the job a folder of its own, also on a disk that ignores letter case."""
    taken = {name.lower() for name in (*used_job_names(store.lake), *(job.name for job, _ in store.jobs()))}
    if spec.name and spec.name.lower() in taken:
        raise InputError(
            f"The name {spec.name} belongs to an earlier job, or a folder in jobs/. Give another."
        )
    names = (f"{spec.dataset}-{spec.kind}-{number}" for number in range(1, len(taken) + 2))
    return spec.name or next(name for name in names if name.lower() not in taken)


def _among(
    store: JobStore, spec: JobSpec, catalogue: Catalogue, ids: list[str] | None
) -> pd.DataFrame | None:
    if ids is not None:
        if spec.kind == "audit" or spec.review or spec.after:
            raise InputError(
                "Items cannot be named for an audit, or beside a filter job or the review queue."
            )
        known = catalogue.every_item if spec.kind == "label" else catalogue.labels
        if len(unknown := pd.Index(ids, dtype=STRING).difference(pd.Index(known["item"]))):
            raise InputError(
                f"{spec.dataset} has no items {some(unknown)}. Give the ids as its labels have them."
            )
        return pd.DataFrame({"item": ids}, dtype=STRING)
    if spec.after is None:
        return catalogue.review_queue() if spec.review else None
    with store.reading(spec.after) as (book, terms):
        record = Record(book, terms)
    if terms.spec.kind not in ("filter", "label") or terms.spec.dataset != spec.dataset:
        raise InputError(f"{spec.after} is not a filter job of {spec.dataset}, nor a label job. Name one.")
    found = record.verdicts()
    left = found["label"].isna()  # An open item has one if its answers so far are clear.
    if record.status.state in ACTIVE:
        left &= found["outcome"] != "open"
        if not left.any():
            raise InputError(
                f"{spec.after} is still running, and has left nothing for experts yet. Try later."
            )
    return found.loc[left, ["item"]]


def _busy(store: JobStore, spec: JobSpec, jobs: list[tuple[Job, Terms]]) -> pd.Index:
    """The items that jobs of the same kind are still asking people, or the same model, about.

    Audits take no notice of each other.
    """
    alike = ((job, its) for job, its in jobs if job.kind == spec.kind and its.spec.model == spec.model)
    active = [job.id for job, its in alike if job.kind != "audit" and state_of(job, its) in ACTIVE]
    if not active:
        return pd.Index([], dtype=STRING)
    with store.ledger.read() as session:
        return pd.Index(records.unsettled_items(session, active), dtype=STRING)


def _labelled(store: JobStore, terms: Terms, jobs: list[tuple[Job, Terms]]) -> pd.Index:
    """The items that earlier label jobs have answers to: from people, or from this model and prompt."""

    def asking(each: Terms) -> object:
        spec = each.spec
        return spec.model and (spec.model, spec.guidelines, spec.answers, each.classes, each.descriptions)

    alike = [
        job.id for job, its in jobs if job.kind == terms.spec.kind == "label" and asking(its) == asking(terms)
    ]
    if not alike:
        return pd.Index([], dtype=STRING)
    with store.ledger.read() as session:
        paid_for = (REFUSED, NOT_AN_OPTION) if terms.spec.model else ()
        return pd.Index(records.items_answered(session, alike, paid_for), dtype=STRING)


def _qualities(store: JobStore, spec: JobSpec) -> dict[str, float]:
    tests: dict[str, tuple[int, int]] = {}
    if spec.workers and store.has_ledger():
        with store.ledger.read() as session:
            tests = records.golden_records(session, spec.dataset, spec.platform)
    return {
        hire.name: hire.quality or tested_quality(spec.worker_quality, *tests.get(hire.name, (0, 0)))
        for hire in spec.workers
    }
