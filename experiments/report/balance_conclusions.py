"""The BALanCe poster's conclusions, and the claims that decide each of them.

The poster has no numbers in its text. What each of its panels implies is that BALanCe leads the other samplers.
"""

from tfal.reproduce.conclusions import Conclusion


def _leads(item: str, *rivals: str) -> list[str]:
    return [f"balance-{item}: BALanCe leads {rival} (" for rival in rivals]


def _on_a_stand_in(panels: str, text: str, used: str) -> Conclusion:
    return Conclusion(
        f"7 ({', '.join(panels)})",
        text,
        "Judged by eye",
        "Not measured on this data set",
        [f"balance-{panel}: BALanCe leads on" for panel in panels],
        f"The stored run uses {used} instead",
    )


_ALL_RIVALS = ("random", "bald", "batchbald")
_THREE_LEADS = "Leads of {}, {} and {} in mean accuracy"

POSTER_CONCLUSIONS = [
    Conclusion(
        "2",
        "BALD's queries grow with the number of hypotheses, and those of a policy that stops within σ do not",
        "log n against log(1/σ)",
        "{} times log₂ n against {}, where log₂(1/σ) is 3",
        ["balance-example: BALD needs", "balance-example: BALanCe needs"],
    ),
    Conclusion(
        "2",
        "Sampled networks that agree with each other are alike in accuracy",
        "Judged by eye",
        "A correlation of {} with the nearest network",
        ["balance-tsne: Networks that agree"],
    ),
    Conclusion(
        "7 (a)",
        "On MNIST with single picks, BALanCe leads random selection and BALD",
        "Judged by eye",
        "Leads of {} and {} in mean accuracy. The second is fragile: up to 100 labels, other rounding reverses it",
        _leads("a", "random", "bald"),
    ),
    Conclusion(
        "7 (b)",
        "On MNIST in batches, BALanCe leads random selection, BALD and BatchBALD",
        "Judged by eye",
        _THREE_LEADS,
        _leads("b", *_ALL_RIVALS),
        "The leads over random selection and over an unbiased BatchBALD lie within the spread of three seeds",
    ),
    Conclusion(
        "7 (c)",
        "On Repeated-MNIST, BALanCe leads random selection, BALD and BatchBALD",
        "90% accuracy with 60 labels fewer than BatchBALD",
        _THREE_LEADS,
        _leads("c", *_ALL_RIVALS),
        "An unbiased BatchBALD is level with BALanCe. With the authors' biased estimator it falls behind in two of "
        "three seeds. With the authors' whole protocol, BALanCe comes within two points of their logs at 80 and 100 "
        "labels (balance-unreduced)",
    ),
    Conclusion(
        "7 (d)",
        "On Fashion-MNIST, BALanCe leads random selection, BALD and BatchBALD",
        "Judged by eye",
        _THREE_LEADS,
        _leads("d", *_ALL_RIVALS),
        "Not found. Random selection ends above all three active samplers with our smaller network and pool",
    ),
    _on_a_stand_in("e", "On EMNIST-Balanced, BALanCe leads in F1", "a balanced part of EMNIST-ByClass"),
    _on_a_stand_in("f", "On CINIC-10, BALanCe leads in accuracy", "a part of CIFAR-10"),
    _on_a_stand_in("gh", "On EMNIST-ByMerge, BALanCe leads in accuracy and in F1", "a part of EMNIST-ByClass"),
    Conclusion(
        "7",
        "With one and with two copies of each image, BALanCe leads as well",
        "Judged by eye",
        "Leads of {}, {} and {} with one copy, and of {}, {} and {} with two",
        [*_leads("repeat-1", *_ALL_RIVALS), *_leads("repeat-2", *_ALL_RIVALS)],
        "The leads over BALD with one copy, and over BatchBALD with two, lie within the spread of three seeds",
    ),
]
