"""Store a small lake from simulated data: `python -m crowd_pipeline_tests.lake.stored.make`.

Run it when `FORMAT` is raised or the ledger gets a migration. Keep the older archives: each must still open.
"""

import shutil
import sqlite3
import tempfile
from pathlib import Path

from PIL import Image

from crowd_pipeline.campaign import Campaign, JobSpec
from crowd_pipeline.desk.access.accounts import Accounts
from crowd_pipeline.ingest import Reading
from crowd_pipeline.lake import Lake, import_frames, import_source, refresh, revising
from crowd_pipeline.lake.ledger.database import REVISIONS
from crowd_pipeline.lake.storage.file_io import FORMAT
from crowd_pipeline_tests.campaign.shop import work
from crowd_pipeline_tests.lakes import crowd, csv


def fill(lake, folder):
    data = crowd(items=12)
    truth = data.truth.set_index("item")["label"]
    data.features["image"] = "red.png"
    source = data.save(folder / "pets", 'method = "dawid-skene"\nignore_columns = ["image"]')
    Image.new("RGB", (4, 4), "red").save(source / "red.png")
    import_source(lake, str(source))
    refresh(lake, "pets")

    with revising(lake, "pets") as revision:
        more = csv(folder / "more.csv", "i000,dee,bird", "i001,dee,", header="photo,who,said")
        revision.add(more, "annotations", Reading(item="photo", worker="who", label="said"))
        revision.add(csv(folder / "spam.csv", "i002,eve,fish"), "annotations")
        revision.withdraw(revision.find("spam.csv"))
        revision.commit()
    campaign = Campaign(lake)
    for kind, size in (("filter", 4), ("relabel", 2)):
        job = campaign.launch(
            campaign.plan(JobSpec(dataset="pets", kind=kind, size=size, answers=1, reward="0.05"))
        )
        work(campaign, job.name, "simulated", lambda item, proposed: _honest(truth[item], proposed))
        campaign.collect(job.name)
    accounts = Accounts(lake.ledger_url)
    accounts.accept(accounts.first_invitation(), "requester", "no password has this hash")
    refresh(lake, "pets")

    import_frames(lake, "numbers", source="a program", votes=data.votes.assign(item=[*range(12)] * 3))
    refresh(lake, "numbers")


def _honest(label, proposed):
    return label if proposed is None else "yes" if proposed == label else "no"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / "lake"
        fill(Lake.open(root), root.parent)
        config = root / "raw" / "pets" / "dataset.toml"
        config.write_text(config.read_text().replace(str(root.parent), "/data"))
        ledger = sqlite3.connect(root / "ledger.sqlite")
        ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        left_out = shutil.ignore_patterns(".*", "*-wal", "*-shm", "*.lock")
        kept = shutil.copytree(root, root.with_name("kept"), ignore=left_out)
        shutil.make_archive(
            str(Path(__file__).with_name(f"format-{FORMAT}-ledger-{REVISIONS[-1]}")), "zip", kept
        )
