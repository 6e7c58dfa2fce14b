"""Write the simulated support tickets of the README and the tutorial: `python examples/simulate.py`."""

import csv
import random
from pathlib import Path

TICKETS = 600
VOTES_PER_TICKET = 3

COMPLAINTS = {
    "account": [
        "I cannot log in",
        "my password reset never came",
        "my profile is locked",
        "I lost my username",
    ],
    "billing": [
        "I was charged twice",
        "the invoice is wrong",
        "my card was declined",
        "the discount is missing",
    ],
    "bug": ["the app crashes", "the page stays blank", "search shows an error", "the button does nothing"],
    "delivery": [
        "my parcel is late",
        "the box came damaged",
        "tracking has stopped",
        "the courier never came",
    ],
}
CLASSES = list(COMPLAINTS)
OPENINGS = ["", "", "Hello, ", "Please help, ", "Once again ", "Since Monday "]
# The chance that a worker knows the answer. Otherwise they guess, so w8 always guesses.
SKILLS = {"w1": 0.9, "w2": 0.85, "w3": 0.8, "w4": 0.7, "w5": 0.65, "w6": 0.6, "w7": 0.5, "w8": 0.0}


def simulate(folder: Path) -> None:
    """Write `items.csv`, `votes.csv` and `truth.csv` into the folder."""
    rng = random.Random(0)
    items, votes, truth = [("item", "text")], [("item", "worker", "label")], [("item", "label")]
    for number in range(1, TICKETS + 1):
        item, label = f"t{number}", rng.choice(CLASSES)
        complaints = [rng.choice(COMPLAINTS[label])]
        # A second complaint keeps the text from giving every label away.
        if rng.random() < 0.5:
            complaints.append(rng.choice(COMPLAINTS[rng.choice([c for c in CLASSES if c != label])]))
            rng.shuffle(complaints)
        items.append((item, rng.choice(OPENINGS) + " and ".join(complaints)))
        truth.append((item, label))
        for worker in sorted(rng.sample(list(SKILLS), VOTES_PER_TICKET)):
            votes.append((item, worker, label if rng.random() < SKILLS[worker] else rng.choice(CLASSES)))
    for name, rows in {"items": items, "votes": votes, "truth": truth}.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    simulate(Path(__file__).parent)
