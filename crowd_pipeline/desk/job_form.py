"""The wizard's fields, and the job's settings that they stand for."""

import re
from collections.abc import Mapping

from crowd_pipeline.campaign import JobSpec
from crowd_pipeline.errors import InputError

SAMPLE = ("dataset", "kind", "who", "label", "after", "rest_of", "sampling", "size")
"""`who` is `people` or `model`. `rest_of` names a job whose open items the new one takes."""

_BY_KIND = ("question", "assignment", "answers", "rules", "threshold", "max_answers")
"""Their defaults depend on the kind of job and on who answers."""
_PEOPLE = (
    *("reward", "qualification", "hidden_share", "pass_mark", "questions_per_worker", "minutes"),
    *("completion_code", "screened_out_code", "no_work_code"),
)
_MODEL = ("model", "input_price", "output_price", "max_tokens")
QUESTIONS = (*_BY_KIND, *_PEOPLE, *_MODEL, "guidelines", "budget", "total_budget", "endpoint", "filled_for")

_DECIMALS = ("reward", "budget", "total_budget", "minutes", "input_price", "output_price")


def asks_model(form: Mapping[str, str]) -> bool:
    return form.get("who") == "model" and form.get("kind") in ("label", "filter")


def fitted_to_kind(form: Mapping[str, str]) -> dict[str, str]:
    """Without what was filled in for another kind of job, before Back was pressed."""
    now = "model" if asks_model(form) else form.get("kind", "")
    changed = form.get("filled_for", now) != now
    kept = {name: value for name, value in form.items() if not (changed and name in _BY_KIND)}
    return kept | {"filled_for": now}


def spec_of(form: Mapping[str, str]) -> JobSpec:
    """From the fields that are filled in. A browser also sends those that its choices have hidden."""
    kind, assignment, model = form.get("kind"), form.get("assignment"), asks_model(form)
    shown = {
        **dict.fromkeys((*_BY_KIND, *_PEOPLE), not model),
        **dict.fromkeys(_MODEL, model),
        "after": kind == "relabel" and not form.get("rest_of"),
        "sampling": kind != "audit",
        "question": kind != "label",
        "answers": not model and assignment == "fixed",
        "rules": not model and assignment == "rules",
        "max_answers": not model and assignment in ("plan", "sequential"),
    }
    filled = (name for name in (*SAMPLE, *QUESTIONS) if form.get(name, "").strip())
    typed = {name: form[name] for name in filled if name in JobSpec.model_fields and shown.get(name, True)}
    if model:
        if not {"model", "input_price", "output_price"} <= set(typed):
            raise InputError("Give the model's name and both of its prices. A price of 0 means free.")
        typed["model"] = typed["model"].strip()
    return JobSpec(**typed | {name: decimal(name, typed[name]) for name in _DECIMALS if name in typed})


def form_for_the_rest(job: str, spec: JobSpec) -> dict[str, str]:
    """A new job like this one, on its open items. An audit draws a sample of its own."""
    form = {"dataset": spec.dataset, "kind": spec.kind, "who": "model" if spec.model else "people"}
    form |= {} if spec.kind == "audit" else {"rest_of": job}
    settings = spec.model_dump(mode="json", include={*_BY_KIND, *_PEOPLE, *_MODEL}, exclude_defaults=True)
    if spec.rules:
        settings["rules"] = ",".join(f"[{answers},{agree}]" for answers, agree in spec.rules)
    return form | {name: str(value) for name, value in settings.items()}


def decimal(name: str, typed: str) -> str:
    """Many phones' keypads have only a comma. But 1,000 is a thousand to some people and one to others."""
    typed = typed.strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed) or not re.fullmatch(r"\d*[.,]?\d+|\d+\.", typed):
        raise InputError(
            f"The job's {name.replace('_', ' ')} cannot be {typed!r}. "
            "Write a plain number, such as 0.02 or 1000."
        )
    return typed.replace(",", ".")
