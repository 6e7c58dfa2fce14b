"""What a run says about language models among its workers."""

from crowd_pipeline.errors import some
from crowd_pipeline.pipeline.inputs.problem import Problem
from crowd_pipeline.settings.method import MethodSettings
from crowd_pipeline.votes import is_model
from crowd_pipeline.votes.workers import NAMES_MODEL


def model_warnings(problem: Problem, settings: MethodSettings) -> list[str]:
    workers, marked, warnings = problem.votes.workers, problem.is_model, []
    if unmarked := sorted(filter(NAMES_MODEL.search, workers[~marked].tolist())):
        warnings.append(
            f"The workers {some(unmarked)} look like language models, which err together and can outvote "
            f"people. If they are, name them in the setting models, as in "
            f"--models '{_pattern(unmarked[0])}' --save."
        )
    if unused := [pattern for pattern in settings.models if not is_model(workers, [pattern]).any()]:
        warnings.append(f"The setting models has {some(unused)}, which matches no worker.")
    if marked.all() and not (problem.teaching.random | problem.teaching.uncertain).any():
        warnings.append(
            "Every worker is a model, and nothing has checked the models. Have people label a random sample, "
            "or fill in a review sheet."
        )
    return warnings


def _pattern(name: str) -> str:
    match = NAMES_MODEL.search(name)
    assert match is not None
    return f"{'*' * bool(match.start())}{match[0]}*"
