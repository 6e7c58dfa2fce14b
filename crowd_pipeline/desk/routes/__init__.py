"""The desk's pages. Each route takes a `Visit` from the `Access` check of the roles that may use it."""

from crowd_pipeline.desk.routes import (
    dataset_files,
    dataset_workers,
    datasets,
    entry,
    home,
    jobs,
    people,
    sources,
    wizard,
    work,
)

_MODULES = (work, entry, home, people, sources, wizard, jobs, datasets, dataset_files, dataset_workers)
ROUTERS = [module.router for module in _MODULES]
