"""People who use the desk through its pages, with no browser."""

import sys
from contextlib import contextmanager

from bs4 import BeautifulSoup

from crowd_pipeline.desk.access.accounts import Accounts
from crowd_pipeline.desk.access.credentials import hash_password
from crowd_pipeline_tests import programs
from crowd_pipeline_tests.campaign.shop import honest, item_of

PASSWORD = "a long enough password"
PASSWORD_HASH = hash_password(PASSWORD)


class Visitor:
    """Keeps cookies and the last page, whose CSRF token goes with the next form."""

    def __init__(self, client):
        self.client = client
        self.csrf = ""

    def get(self, path, **options):
        return self._land(self.client.get(path, follow_redirects=True, **options))

    def post(self, path, files=None, **form):
        data = {"csrf": self.csrf} | form
        return self._land(self.client.post(path, data=data, files=files, follow_redirects=True))

    def log_in(self, name, password=PASSWORD, **form):
        self.get("/login")
        return self.post("/login", name=name, password=password, **form)

    def join(self, key, worker):
        self.get(f"/join/{key}?PROLIFIC_PID={worker}")
        return self.post(f"/join/{key}", worker=self.value("worker"))

    def answer(self, value, action=""):
        fields = {"token": self.value("token"), "history": self.value("history")}
        return self.post(self.page.select_one("#work")["action"] + action, **fields, **value)

    def work(self, decide=honest, most=1000):
        """Answer the shop's questions until there are no more. Returns the items."""
        seen = []
        while self.state == "question" and len(seen) < most:
            seen.append(self.item)
            assert self.answer({"value": decide(self.item, self.proposed)}).status == 200
        return seen

    def value(self, name):
        field = self.page.select_one(f"input[name={name}]")
        return field["value"] if field else ""

    def text(self, selector="main"):
        return " ".join(self.page.select_one(selector).get_text().split())

    @property
    def state(self):
        return self.page.select_one("#step")["data-state"]

    @property
    def item(self):
        return item_of(self.text(".item"))

    @property
    def proposed(self):
        return self.text("mark") if self.page.mark else None

    def _land(self, response):
        self.response, self.status, self.path = response, response.status_code, response.url.path
        html = "html" in response.headers.get("content-type", "")
        self.page = BeautifulSoup(response.text if html else "", "html.parser")
        self.csrf = self.value("csrf") or self.csrf
        if html and self.status == 200 and self.path.startswith("/waiting/") and self.page.select(".spinner"):
            return self.get(self.path)
        return self


def make_account(accounts, role, name=None):
    return accounts.accept(accounts.invite(role, None), name or role, PASSWORD_HASH)


@contextmanager
def running_desk(lake, *arguments, port=None, roles=()):
    """The real command on loopback, with an account for each of `roles`. Yields its address and process."""
    for role in roles:
        make_account(Accounts(lake.ledger_url), role)
    port = port or programs.free_port()
    command = [sys.executable, "-m", "crowd_pipeline", "desk", "--lake", lake.url, "--port", port, *arguments]
    with programs.serve(command, f"http://127.0.0.1:{port}/login") as process:
        yield f"http://127.0.0.1:{port}", process
