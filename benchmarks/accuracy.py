"""The default models' stored errors, held against those of other libraries on the same rows and seeds."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from tfal.experiments.report.default_models import parts, ratio
from tfal.reproduce.text import markdown, over_seeds

FOLDER = Path(__file__).parent
COMPARISONS = {"lab": "default-regression", "thousand": "default-thousand", "classes": "default-classification"}


def peer(name: str) -> dict:
    return json.loads((FOLDER / "results" / f"peers_{name}.json").read_text())["figures"]


def ours(item: str) -> pd.DataFrame:
    return pd.read_csv(FOLDER.parent / "results" / f"{item}.csv")


def with_peer(name: str) -> pd.DataFrame:
    """An item's rows, and the peer's as those of one more learner."""
    return pd.concat([ours(COMPARISONS[name]), pd.DataFrame(peer(name)["rows"]).assign(learner="peer")])


def percent_below(name: str, rival: str = "peer") -> str:
    return f"{1 - ratio(with_peer(name), rival).mean():.0%}"


def ratios(name: str, title: str) -> str:
    lines = [[part, over_seeds(ratio(rows, "peer"))] for part, rows in parts(with_peer(name))]
    return markdown(["data", f"tfal's error over {title}"], lines)


def searches() -> str:
    own, other = ours("search-others"), pd.DataFrame(peer("searches")["rows"]).assign(sampler="peer")
    table = pd.concat([own[own["labels"] == other["labels"].max()], other])
    cells = [(column, name) for column in ("best", "top_found") for name in ("expected_improvement", "peer")]
    lines = [
        [dataset, *(over_seeds(rows.loc[rows["sampler"] == name, column]) for column, name in cells)]
        for dataset, rows in table.groupby("dataset", sort=False)
    ]
    return markdown(["data", "tfal's best result", "BoTorch's", "tfal's rows among the best 5%", "BoTorch's"], lines)


def section() -> str:
    versions, thousand = peer("lab")["peer_versions"], peer("thousand")
    first_seed = pd.DataFrame(thousand["rows"]).query("seed == 0")
    own_seconds, peer_seconds = np.mean([*thousand["tfal_cpu_seconds"].values()]), first_seed["cpu_seconds"].mean()
    return f"""## Accuracy against other libraries

`python benchmarks/versus_peers.py --peer-python PATH` runs each peer on the rows, seeds and first labels of one of the
[default models' items](defaults.md#how-good-they-are). Ratios are geometric means over the tables and the numbers of
labels, ± the standard deviation over five seeds. Below 1, tfal is better. The peers get one column for each level of a
text column, and none of them was tuned, whereas tfal's defaults were designed with these tables in view.

### Regression with 20 to 80 labels

The peer is BoTorch {versions["botorch"]}'s default Gaussian process, with the greedy picks of its
`qNegIntegratedPosteriorVariance` over the whole pool. For speed those picks are computed from the fitted model's
covariance, and every run checks that way against BoTorch's own class on 50 rows.

{ratios("lab", "BoTorch's")}

### Regression with 1,024 labels

The peer is bmdal_reg {versions["bmdal_reg"]}'s own loop, with its ReLU network and LCMD on the gradient kernel. It also
gets 1,024 further labels to stop its training early. On the first seed, a whole run takes tfal {own_seconds:.0f} s of
processor time on average, and bmdal_reg {peer_seconds:.0f} s. Other work ran on the machine during both.

{ratios("thousand", "bmdal_reg's")}

### Classification with 80 and 160 labels

The peer is scikit-learn's default random forest, with the margin sampling of scikit-activeml
{versions["scikit-activeml"]}.

{ratios("classes", "the forest's")}

### Seeking the best conditions

The peer is BoTorch's default process with `qLogExpectedImprovement`. Both start from five spread-out runs. They end
after eight batches of five. Lower results are better for agnp, perovskite, photo_pce10 and oer_plate_3496.

{searches()}"""


def headlines() -> list[str]:
    """Sentences that the README repeats."""
    arylation = ours("search-arylation").query("labels == 40").groupby("sampler")["best"].mean()
    return [
        f"With 20 to 80 labels on twelve real tables, the default's RMSE is {percent_below('lab')} below that of "
        f"BoTorch's Gaussian process, and {percent_below('lab', 'default-random')} below its own with random labels.",
        f"With 1,024 labels on five large tables, it is {percent_below('thousand')} below bmdal_reg's.",
        f"On ten tables, the default classifier makes {percent_below('classes')} fewer errors than a random forest "
        "with margin sampling.",
        f"In 40 experiments on direct arylation, the best yield found is {arylation['expected_improvement']:.1f}% on "
        f"average, and {arylation['random']:.1f}% with random experiments. This table was used for tuning.",
    ]
