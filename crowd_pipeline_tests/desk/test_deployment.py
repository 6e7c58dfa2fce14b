"""The desk as it is run for others: behind Caddy with TLS, on a Postgres ledger, and beside Label Studio."""

import io
import re
import ssl
from contextlib import ExitStack, contextmanager

import httpx
import pandas as pd
import pytest

from crowd_pipeline import load_labels
from crowd_pipeline.campaign import Campaign
from crowd_pipeline.lake import Lake, dataset_names
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.campaign.platforms.studio import Annotators, label_studio
from crowd_pipeline_tests.campaign.shop import TRUTH, check_books, honest, liar, make_shop, spec
from crowd_pipeline_tests.desk.test_requester import TABLE, confirm
from crowd_pipeline_tests.desk.visitors import PASSWORD, Visitor, running_desk
from crowd_pipeline_tests.lake.ledger.postgres import postgres

CADDYFILE = """
{{
    admin off
    skip_install_trust
    auto_https disable_redirects
    storage file_system {folder}
    servers {{
        protocols h1
    }}
}}
{site} {{
    bind 127.0.0.1
    tls internal
    reverse_proxy {desk}
}}
"""


@contextmanager
def behind_caddy(lake, folder):
    """Yields the desk's https address, and a function that makes a visitor from a loopback address."""
    caddy, port = programs.require("caddy"), programs.free_port()
    site, authority = f"https://127.0.0.1:{port}", folder / "pki/authorities/local/root.crt"
    with running_desk(lake, "--url", site, roles=["requester"]) as (desk, _), ExitStack() as stack:
        (folder / "Caddyfile").write_text(CADDYFILE.format(folder=folder, site=site, desk=desk))
        homes = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(folder))
        stack.enter_context(programs.serve([caddy, "run", "--config", folder / "Caddyfile"], port, env=homes))
        programs.wait_for(lambda: list(folder.glob("certificates/**/*.json")), what="the certificate")

        def visitor(address="127.0.0.1", **headers):
            trust = ssl.create_default_context(cafile=authority)
            transport = httpx.HTTPTransport(verify=trust, local_address=address, retries=3)
            client = httpx.Client(
                base_url=site, transport=transport, headers=headers, trust_env=False, timeout=60
            )
            return Visitor(stack.enter_context(client))

        yield site, visitor


def test_behind_a_proxy_with_tls(lake, tmp_path):
    with behind_caddy(lake, tmp_path) as (site, visitor):
        requester = visitor().log_in("requester")
        assert "Secure" in requester.response.history[0].headers["set-cookie"]
        assert requester.post("/new/upload", files={"table": ("labels.csv", TABLE)}).path == "/new/sample"
        confirm(requester.post("/new/preview", dataset="shop", size="3", assignment="fixed", answers="1"))
        link = requester.page.select_one(".copy input")["value"]
        assert re.fullmatch(rf"{site}/join/\w+", link)
        worker = visitor().join(link.rpartition("/")[2], "p1")
        assert len(worker.work()) == 3
        assert all(cookie.secure for cookie in worker.client.cookies.jar)
        assert "Finished" in requester.get(requester.path).text("h1")

        # Each visitor has a limit of their own, though all come through the proxy, whatever they claim.
        claims = [visitor("127.0.0.2", **{"X-Forwarded-For": f"127.0.1.{number}"}) for number in range(6)]
        assert [each.log_in("requester", "wrong").status for each in claims] == [400] * 5 + [429]
        assert visitor("127.0.0.3").log_in("requester").path == "/"


def test_on_a_postgres_ledger(tmp_path, monkeypatch):
    with postgres() as new_database, ExitStack() as stack:
        monkeypatch.setenv("CROWD_PIPELINE_LEDGER", url := new_database())
        make_shop(lake := Lake.open(tmp_path / "lake"))
        stack.callback(open_ledger(url).engine.dispose)
        site, _ = stack.enter_context(running_desk(lake, roles=["requester"]))

        def visitor():
            return Visitor(stack.enter_context(httpx.Client(base_url=site, trust_env=False, timeout=60)))

        requester = visitor().log_in("requester")
        link = requester.post("/people/invite", role="expert").page.select_one(".copy input")["value"]
        expert = visitor().get(link).post(link, name="eve", password=PASSWORD, again=PASSWORD)
        settings = {
            "size": "6",
            "assignment": "fixed",
            "answers": "1",
            "reward": "0.05",
            "guidelines": "a\0b",
        }
        here = confirm(requester.post("/new/preview", dataset="shop", **settings)).path
        [job] = (campaign := Campaign(lake)).jobs()
        visitor().join(job.key, "p1").work(liar)
        assert "Out of budget" in requester.post(f"{here}/exclude", worker="p1").text("h1")
        requester.post(f"{here}/budget", budget="0.60")
        items = visitor().join(job.key, "p2").work(lambda *_: "no")
        assert str(check_books(campaign, job.name).spent) == "0.60"
        pay = pd.read_csv(io.BytesIO(requester.get(f"{here}/pay.csv").response.content))
        assert pay["owed"].tolist() == [0.3, 0.3]

        relabel = confirm(requester.post("/new/preview", dataset="shop", kind="relabel", after=job.name)).path
        assert sorted(expert.get(relabel.replace("jobs", "work")).work()) == sorted(items)
        requester.post("/datasets/shop/workers/ban", worker="desk:p2").post(f"{relabel}/collect")
        result = load_labels("shop", lake=lake)
        assert result.labels.set_index("item")["label"][items].tolist() == [TRUTH[item] for item in items]
        assert result.workers["worker"].tolist() == ["first"]
        assert requester.post("/datasets/shop/remove", name="shop").path == "/datasets"
        assert (dataset_names(lake), (lake.root / "ledger.sqlite").exists()) == ([], False)


@pytest.fixture
def studio(tmp_path, monkeypatch):
    with label_studio(tmp_path / "label-studio") as server:
        monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.token)
        yield server


def test_a_label_studio_job_is_collected_topped_up_and_stopped(campaign, requester, studio, monkeypatch):
    job = campaign.launch(campaign.plan(spec(platform="label-studio", size=3, answers=1))).name
    crowd, here = Annotators(campaign, studio), f"/jobs/{job}"
    assert "Link for workers" not in requester.get(here).text()
    assert crowd.work(job, "ann", liar) == 3

    with monkeypatch.context() as patch:
        patch.setenv("LABEL_STUDIO_API_KEY", "0" * 40)
        assert "Label Studio" in requester.post(f"{here}/collect").text("[role=alert]")
    assert "from 63 votes" in requester.post(f"{here}/collect").text(".tile")
    assert "Out of budget" in requester.post(f"{here}/exclude", worker=crowd.name("ann")).text("h1")
    requester.post(f"{here}/budget", budget="0.25")
    assert crowd.work(job, "bob", honest) == 2
    assert "Stopped" in requester.post(f"{here}/stop").text("h1")
    assert "2 of 3" in requester.text(".tile")
    assert crowd.work(job, "cy", honest) == 0
    assert studio.token not in requester.response.text
