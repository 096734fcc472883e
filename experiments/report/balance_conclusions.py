"""The BALanCe poster's conclusions, and the claims that decide each of them.

What stands in quotation marks is the poster's own wording. Its panels have captions and no other text, and what each
implies is that BALanCe leads the other samplers.
"""

from tfal.experiments.report.conclusions import NO_CAUSE, Conclusion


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
        "“MIS/BALD can be ineffective”: its queries grow with the number of hypotheses, unlike those of BALanCe, which "
        "asks “until all remaining hypotheses are within distance” σ",
        "log n against log(1/σ)",
        "{} times log₂ n against {}, where log₂(1/σ) is 3; BALD needs {} more",
        ["balance-example: BALD needs", "balance-example: BALanCe needs", "balance-example: BALD takes"],
    ),
    Conclusion(
        "2",
        "Among “samples from posterior BNN via MC dropout”, those that agree with each other are alike in accuracy",
        "Judged by eye",
        "A correlation of {} with the nearest network",
        ["balance-tsne: Networks that agree"],
    ),
    Conclusion(
        "7 (a)",
        "In “ACC on MNIST B=1”, BALanCe leads random selection and BALD",
        "Judged by eye",
        "Leads of {} and {} in mean accuracy; over BALD in two runs of up to 100 labels, {}",
        [*_leads("a", "random", "bald"), "balance-a: The lead over BALD holds"],
        "A second run with the same seeds, whose arithmetic rounds otherwise, puts BALD ahead",
    ),
    Conclusion(
        "7 (b)",
        "In “ACC on MNIST B=10”, BALanCe leads random selection, BALD and BatchBALD",
        "Judged by eye",
        _THREE_LEADS,
        _leads("b", *_ALL_RIVALS),
        "The leads over random selection and over an unbiased BatchBALD lie within the spread of three seeds",
    ),
    Conclusion(
        "7 (c)",
        "In “ACC on Repeated-MNIST”, BALanCe leads random selection, BALD and BatchBALD",
        "90% accuracy with 60 labels fewer than BatchBALD",
        _THREE_LEADS,
        _leads("c", *_ALL_RIVALS),
        "An unbiased BatchBALD is level with BALanCe. With the authors' biased estimator it falls behind in two of "
        "three seeds. With the authors' whole protocol, BALanCe comes within two points of their logs at 80 and 100 "
        "labels (balance-unreduced)",
    ),
    Conclusion(
        "7 (d)",
        "In “ACC on Fashion-MNIST”, BALanCe leads random selection, BALD and BatchBALD",
        "Judged by eye",
        _THREE_LEADS,
        _leads("d", *_ALL_RIVALS),
        f"{NO_CAUSE} Random selection ends above all three active samplers with our smaller network and pool",
    ),
    _on_a_stand_in("e", "In “F1 on EMNIST-balanced”, BALanCe leads", "a balanced part of EMNIST-ByClass"),
    _on_a_stand_in("f", "In “ACC on CINIC-10”, BALanCe leads", "a part of CIFAR-10"),
    _on_a_stand_in(
        "gh", "In “ACC on EMNIST-Bymerge” and “F1 on EMNIST-Bymerge”, BALanCe leads", "a part of EMNIST-ByClass"
    ),
    Conclusion(
        "7",
        "On “Repeated-MNIST with different repeat number”, BALanCe leads random selection, BALD and BatchBALD",
        "Judged by eye",
        "Leads of {}, {} and {} with one copy, and of {}, {} and {} with two",
        [*_leads("repeat-1", *_ALL_RIVALS), *_leads("repeat-2", *_ALL_RIVALS)],
        "The leads over BALD with one copy, and over BatchBALD with two, lie within the spread of three seeds",
    ),
]
