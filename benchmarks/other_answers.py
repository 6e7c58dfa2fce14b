"""Simulated ratings, numbers, tags and pairs, written without sight of the models. A seed draws a project."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

Sim = tuple[str, pd.DataFrame, pd.DataFrame]


def _logu(rng: np.random.Generator, lo: float, hi: float) -> float:
    return float(np.exp(rng.uniform(np.log(lo), np.log(hi))))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(x / 2))


def _ids(prefix: str, index: np.ndarray) -> list[str]:
    return [f"{prefix}{k:04d}" for k in index]


@dataclass
class _Crowd:
    """Who answers what, who is unreliable and which items are hard."""

    n: int
    m: int
    i: np.ndarray  # item of each vote
    w: np.ndarray  # worker of each vote
    noise: np.ndarray  # per worker, a multiplier
    spam: np.ndarray  # per worker
    hard: np.ndarray  # per item
    same: bool
    name: str

    def tables(self, name: str, labels: object, truth: object) -> Sim:
        votes = pd.DataFrame({"item": _ids("i", self.i), "worker": _ids("w", self.w), "label": labels})
        gold = pd.DataFrame({"item": _ids("i", np.arange(self.n)), "label": truth})
        return f"{name} {self.name}", votes, gold


def _crowd(rng: np.random.Generator, n: int | None = None) -> _Crowd:
    """Draw a dense panel, an evenly loaded team or a long-tailed crowd."""
    n = round(_logu(rng, 60, 1500)) if n is None else n
    layout = str(rng.choice(["panel", "team", "longtail"], p=[0.3, 0.25, 0.45]))
    if layout == "panel":
        m = int(rng.integers(3, 9))
        k = np.full(n, m)
    else:
        m = int(rng.integers(5, 21) if layout == "team" else rng.integers(12, 61))
        k = np.full(n, rng.choice([2, 3, 3, 3, 4, 5, 5, 6, 7, 8]))
        if rng.random() < 0.4:
            k = k + rng.integers(-2, 3, n)
        k = np.clip(k, 2, min(8, m))
    load = np.ones(m)
    if layout == "longtail":
        load = rng.permutation(np.arange(1, m + 1) ** -rng.uniform(0.7, 1.5))
    order = np.argsort(rng.exponential(size=(n, m)) / load, axis=1)
    i, slot = np.nonzero(np.arange(m) < k[:, None])
    w = order[i, slot]

    same = bool(rng.random() < 0.25)
    noise = np.ones(m) if same else rng.lognormal(0, rng.uniform(0.1, 0.5), m)
    spam = np.zeros(m, bool)
    name = f"{layout} n={n} w={m} k={k.mean():.1f}" + (" identical" if same else "")
    if not same and rng.random() < 0.5:
        share = np.bincount(w, minlength=m) / len(w)
        bad = rng.permutation(m)[: max(1, round(m * rng.uniform(0.05, 0.25)))]
        bad = bad[np.cumsum(share[bad]) <= 0.34]  # a minority of the votes too
        if len(bad) and rng.random() < 0.5:
            spam[bad] = True
            name += f" spam={len(bad)}"
        elif len(bad):
            noise[bad] *= rng.uniform(1.8, 3.5, len(bad))
            name += f" sloppy={len(bad)}"
    hard = np.zeros(n, bool)
    if rng.random() < 0.35:
        hard = rng.random(n) < rng.uniform(0.05, 0.25)
        name += " hard"
    return _Crowd(n, m, i, w, noise, spam, hard, same, name)


def _latent(rng: np.random.Generator, n: int) -> tuple[str, np.ndarray]:
    """Standardised true scores of a randomly chosen shape."""
    shape = str(rng.choice(["normal", "flat", "skewed", "bimodal"], p=[0.4, 0.2, 0.25, 0.15]))
    if shape == "normal":
        z = rng.normal(size=n)
    elif shape == "flat":
        z = rng.random(n)
    elif shape == "skewed":
        z = rng.gamma(rng.uniform(1.5, 5), size=n) * rng.choice([-1, 1])
    else:
        z = rng.normal(size=n) + 3.5 * (rng.random(n) < rng.uniform(0.25, 0.75))
    return shape, (z - z.mean()) / z.std()


def rating(seed: int) -> Sim:
    """Ordinal ratings: slips, personal thresholds, review stars, response styles."""
    rng = np.random.default_rng([seed, 1])
    c = _crowd(rng)
    i, w, v = c.i, c.w, len(c.i)
    levels = int(rng.choice([3, 5, 7, 10], p=[0.2, 0.45, 0.2, 0.15]))
    how = str(rng.choice(["middle", "slip", "offset", "thresholds", "stars", "styles", "plain"]))
    mid, vary = (levels + 1) / 2, float(not c.same)
    name = f"{how} L={levels}"
    if how in ("middle", "slip", "stars"):
        if how == "middle":
            edge = int(levels > 3) + int(levels > 5 and rng.random() < 0.5)
            truth = rng.integers(1 + edge, levels + 1 - edge, c.n)
        else:
            p = rng.dirichlet(np.full(levels, rng.uniform(1, 6)))
            if how == "stars":
                p = 0.04 + np.linspace(0, 1, levels) ** rng.uniform(2.5, 5)
                p[0] += rng.uniform(0.12, 0.35)
            truth = rng.choice(levels, c.n, p=p / p.sum()) + 1
        shared = (c.hard * rng.choice([-1, 1], c.n))[i] * (rng.random(v) < 0.6)
        y = truth[i] + shared
        if how == "middle":
            y = y + rng.integers(-1, 2, v) * (rng.random(v) < rng.uniform(0.6, 1.3) * c.noise[w])
        elif how == "slip":
            slips = rng.random(v) < np.minimum(rng.uniform(0.12, 0.5) * c.noise[w], 0.85)
            y = y + slips * rng.choice([-1, 1], v) * rng.geometric(rng.uniform(0.65, 0.95), v)
        else:
            sd = rng.uniform(0.4, 0.9) * (levels / 5) ** 0.7
            y = y + sd * (c.noise[w] * rng.normal(size=v) + vary * rng.normal(0, 0.35, c.m)[w])
            y = np.where(rng.random(v) < rng.uniform(0, 0.2), np.where(y > mid, levels, 1), y)
    else:
        shape, z = _latent(rng, c.n)
        name += f" {shape}"
        s = mid + levels * (rng.uniform(-0.1, 0.15) + rng.uniform(0.13, 0.3) * z)
        cuts = np.arange(1, levels) + 0.5
        if rng.random() < 0.4:
            cuts = cuts + rng.uniform(-0.3, 0.3, levels - 1)
        truth = 1 + np.searchsorted(cuts, s)
        sd = levels * rng.uniform(0.06, 0.19)
        x = (s + c.hard * rng.normal(0, 1.5 * sd, c.n))[i] + sd * c.noise[w] * rng.normal(size=v)
        own = np.tile(cuts, (c.m, 1))
        if how in ("offset", "thresholds"):
            x = x + vary * rng.normal(0, levels * rng.uniform(0.03, 0.15), c.m)[w]
        if how == "thresholds":
            own = own + vary * rng.normal(0, rng.uniform(0.15, 0.45), own.shape)
        if how == "styles":
            styles = {"central": [0.6, 1], "extreme": [1, 1.7], "mixed": [0.6, 1, 1.7]}
            style = str(rng.choice(list(styles)))
            name += f" {style}"
            gain = rng.choice(styles[style], c.m)
            x = mid + (x - mid) * (gain.mean() if c.same else gain[w])
        y = 1 + (x[:, None] > own[w]).sum(1)
    fixed = rng.choice([round(mid), levels], c.m)
    junk = np.where((rng.random(c.m) < 0.4)[w], fixed[w], rng.integers(1, levels + 1, v))
    y = np.clip(np.rint(np.where(c.spam[w], junk, y)), 1, levels).astype(int)
    return c.tables(name, y, truth)


def number(seed: int) -> Sim:
    """Numeric answers: measurements, magnitude estimates, sliders and counts."""
    rng = np.random.default_rng([seed, 2])
    c = _crowd(rng)
    i, w, v = c.i, c.w, len(c.i)
    how = str(rng.choice(["additive", "multiplicative", "slider", "counts"], p=[0.35, 0.25, 0.2, 0.2]))
    shape, z = _latent(rng, c.n)
    name = f"{how} {shape}"
    heavy = rng.random() < 0.25
    e = (0.75 * rng.standard_t(4, v) if heavy else rng.normal(size=v)) * c.noise[w]
    name += " heavy" if heavy else ""
    if rng.random() < 0.35:
        e = e * rng.lognormal(0, 0.4, c.n)[i]
        name += " itemnoise"
    if not c.same and rng.random() < 0.6:
        e = e + rng.normal(0, rng.uniform(0.3, 1.2), c.m)[w]
        name += " bias"
    e = e + (c.hard * rng.normal(0, 1.5, c.n))[i]
    if how == "additive":
        spread = _logu(rng, 0.1, 200)
        centre = spread * rng.choice([0, 3, 5, 20])
        truth = centre + spread * z
        gain = np.ones(c.m)
        if not c.same and rng.random() < 0.3:
            gain = rng.lognormal(0, 0.2, c.m)
            name += " gain"
        y = centre + spread * (gain[w] * z[i] + _logu(rng, 0.1, 1) * e)
    elif how == "multiplicative":
        truth = _logu(rng, 2, 5000) * np.exp(rng.uniform(0.3, 1.3) * z)
        y = truth[i] * np.exp(_logu(rng, 0.06, 0.45) * e)
    elif how == "slider":
        top = float(rng.choice([1, 10, 100]))
        truth = top * _sigmoid(rng.uniform(-0.8, 0.8) + rng.uniform(0.5, 1.6) * z)
        y = np.clip(truth[i] + top * rng.uniform(0.05, 0.2) * e, 0, top)
    else:
        truth = rng.poisson(_logu(rng, 2, 80) * np.exp(rng.uniform(0.3, 0.9) * z)).astype(float)
        y = truth[i] + rng.uniform(0.2, 0.8) * np.sqrt(truth[i] + 0.3) * e
        if rng.random() < 0.5:
            miss = np.minimum(rng.uniform(0.02, 0.15) * c.noise[w], 0.6)
            y = y - rng.binomial(truth[i].astype(int), miss)
            name += " undercount"
    lo, hi = np.quantile(truth, [0.01, 0.99])
    if rng.random() < 0.3:
        typo = how != "slider" and rng.random() < 0.5
        wild = y * rng.choice([0.1, 10], v) if typo else rng.uniform(lo, hi, v)
        y = np.where(rng.random(v) < rng.uniform(0.005, 0.03 if typo else 0.08), wild, y)
        name += " typos" if typo else " outliers"
    junk = np.where((rng.random(c.m) < 0.3)[w], np.median(truth), rng.uniform(lo, hi, v))
    y = np.where(c.spam[w], junk, y)
    if rng.random() < 0.35:
        name += " rounded"
        if how == "slider":
            step = top / rng.choice([10, 20])
        elif how == "additive":
            step = 10 ** np.floor(np.log10(spread)) / 2
        else:
            step = 10 ** np.floor(np.log10(np.maximum(np.abs(y), 1e-6))) / 2
        y = np.rint(y / step) * step
    if how == "counts":
        y = np.maximum(np.rint(y), 0)
    return c.tables(name, np.round(y, 6) + 0.0, truth)


def tags(seed: int) -> Sim:
    """Multi-label tagging: under- and over-tickers, rare and confusable tags."""
    rng = np.random.default_rng([seed, 3])
    c = _crowd(rng)
    i, w, v = c.i, c.w, len(c.i)
    t = int(rng.integers(3, 21))
    shape = str(rng.choice(["even", "rare", "topics", "primary"]))
    p = np.ones(t) if shape == "even" else np.arange(1, t + 1) ** -rng.uniform(0.6, 1.6)
    p = rng.permutation(p / p.sum())
    rate = np.clip(p * rng.uniform(0.8, min(4, t / 2)), 0.005, 0.7)
    if shape == "topics":
        rate = rng.beta(rate, 1 - rate, (5, t))[rng.integers(5, size=c.n)] * 0.75 + rate * 0.25
    truth = rng.random((c.n, t)) < rate * (0.3 if shape == "primary" else 1)
    if shape == "primary":
        truth[np.arange(c.n), rng.choice(t, c.n, p=p)] = True
    how = str(rng.choice(["careful", "under", "over", "mixed", "symmetric"]))
    name = f"{how} {shape} T={t}"
    miss, extra = rng.uniform(0.1, 0.3), rng.uniform(0.1, 0.6) / t
    if how == "careful":
        miss, extra = rng.uniform(0.03, 0.12), rng.uniform(0.03, 0.2) / t
    elif how == "under":
        miss, extra = rng.uniform(0.3, 0.55), rng.uniform(0.03, 0.25) / t
    elif how == "over":
        miss, extra = rng.uniform(0.04, 0.15), min(0.25, rng.uniform(0.6, 1.6) / t)
    elif how == "symmetric":
        miss = extra = rng.uniform(0.03, 0.15)
    eager = np.ones(c.m)
    if not c.same and how != "symmetric":
        eager = rng.lognormal(0, 0.8 if how == "mixed" else 0.25, c.m)
    tricky = rng.lognormal(0, rng.choice([0, 0.3, 0.5]), t)
    fn = np.minimum((miss * c.noise / eager)[w, None] * tricky, 0.8)
    fp = (extra * c.noise * eager)[w, None] * tricky
    if how != "symmetric" and rng.random() < 0.5:
        fp = fp * np.sqrt(p * t)
    shared = np.zeros((c.n, t), bool)
    shared[np.arange(c.n), rng.choice(t, c.n, p=p)] = c.hard
    seen = truth[i] ^ (shared[i] & (rng.random((v, 1)) < 0.6))
    y = rng.random((v, t)) < np.where(seen, 1 - fn, np.minimum(fp, 0.45))
    if rng.random() < 0.35:
        name += " confusable"
        for a, b in rng.permutation(t)[: 2 * max(1, t // 5)].reshape(-1, 2):
            swap = rng.random(v) < np.minimum(rng.uniform(0.1, 0.3) * c.noise[w], 0.5)
            y[swap, a], y[swap, b] = y[swap, b], y[swap, a]
    junk = rng.random((v, t)) < rng.choice([0, 1 / t, 1.5 / t, 0.4], c.m)[w, None]
    y = np.where(c.spam[w, None], junk, y)

    def lists(rows: np.ndarray) -> list[list[str]]:
        return [[f"tag{k:02d}" for k in np.flatnonzero(row)] for row in rows]

    return c.tables(name, lists(y), lists(truth))


def pair(seed: int) -> Sim:
    """Pairwise choices: Thurstone or Bradley-Terry noise, side bias, ties, uneven coverage."""
    rng = np.random.default_rng([seed, 4])
    n = round(_logu(rng, 8, 200))
    shape, z = _latent(rng, n)
    score = z * _logu(rng, 0.6, 2.5)
    cover = str(rng.choice(["even", "uneven", "close"], p=[0.45, 0.35, 0.2]))
    a, b = np.triu_indices(n, 1)
    weight = np.ones(len(a))
    if cover == "uneven":
        fame = rng.lognormal(0, rng.uniform(0.6, 1.3), n)
        weight = fame[a] * fame[b]
    elif cover == "close":
        guess = z + rng.normal(0, 0.6, n)
        weight = np.exp(-2 * np.abs(guess[a] - guess[b]))
    key = rng.exponential(size=len(a)) / weight
    rank = rng.permutation(n)
    key[np.abs(rank[a] - rank[b]) == 1] = -1  # a random chain keeps all ids connected
    keep = rng.permutation(np.argsort(key)[: int(np.clip(n * _logu(rng, 2, 15), 60, 1500))])
    c = _crowd(rng, len(keep))
    i, w, v = c.i, c.w, len(c.i)
    a, b = a[keep][i], b[keep][i]
    flip = rng.random(v) < 0.5 if rng.random() < 0.6 else (rng.random(c.n) < 0.5)[i]
    left, right = np.where(flip, b, a), np.where(flip, a, b)
    how = str(rng.choice(["thurstone", "bradley-terry"]))
    name = f"{how} {shape} {cover} ids={n}"
    d = score[left] - score[right] + np.where(flip, -1, 1) * (c.hard * rng.normal(0, 2, c.n))[i]
    d = d + c.noise[w] * (rng.normal(0, 1.4, v) if how == "thurstone" else rng.logistic(size=v))
    vary = float(not c.same)
    if rng.random() < 0.2 and not c.same:
        taste = rng.normal(0, rng.uniform(0.3, 0.8), (c.m, n))
        d = d + taste[w, left] - taste[w, right]
        name += " taste"
    if rng.random() < 0.45:
        d = d + rng.normal(rng.uniform(-0.2, 0.6), vary * rng.uniform(0.1, 0.7), c.m)[w]
        name += " sidebias"
    band = np.zeros(c.m)
    if rng.random() < 0.35:
        band = rng.uniform(0.2, 0.8) * rng.lognormal(0, 0.5 * vary, c.m)
        name += " ties"
    y = np.where(np.abs(d) < band[w], "tie", np.where(d > 0, "left", "right"))
    junk = np.where(rng.random(v) < rng.choice([0.5, 0.5, 0.95, 0.1], c.m)[w], "left", "right")
    votes = pd.DataFrame(
        {
            "left": _ids("i", left),
            "right": _ids("i", right),
            "worker": _ids("w", w),
            "label": np.where(c.spam[w], junk, y),
        }
    )
    truth = pd.DataFrame({"item": _ids("i", np.arange(n)), "score": score})
    return f"{name} {c.name}", votes, truth
