"""The thesis's conclusions, and the claims that decide each of them. Quotation marks hold its own wording."""

from tfal.reproduce.conclusions import Conclusion

NO_CAUSE = "No cause has been shown."
"""How the cause of a conclusion that differs begins, unless an ablation shows it."""


CONCLUSIONS = [
    Conclusion(
        "6.3.1",
        "The “convergence of the posterior variance with number of Monte-Carlo samples” is that of table 6.1",
        "Relative errors from 0.98 to 0.01",
        "Mean gap {}",
        ["table-6.1: Mean gap"],
        "We made every kernel Bayesian after seeing that it fits, so agreement does not count (ablation-readings)",
    ),
    Conclusion(
        "6.3.2",
        "Fast GPA is “more than 25 times faster than the GPA Sampler and the Gaussian Process and also faster than "
        "the Batch GPA Sampler with a batch size of 10”",
        "More than 25, 25 and 1 times",
        "{}, {} and {} times",
        [
            "fig-6.1: Batch GPA with batch 1 over",
            "fig-6.1: The Gaussian process",
            "fig-6.1: Batch GPA with batch 10",
        ],
        "Our baselines reuse more. Rebuilding everything for each pick raises both factors (ablation-fig-6.1). With a "
        "forward pass for each draw as well, the first exceeds 25 (ablation-forward-passes)",
        [
            *(f"ablation-fig-6.1: Reusing nothing slows {name}" for name in ("batch_gpa", "gaussian")),
            *(f"ablation-forward-passes: {words}" for words in ("With a pass", "A pass for each draw raises")),
        ],
    ),
    Conclusion(
        "6.3.2",
        "Against Fast GPA and Batch GPA, the “Fast Batch GPA Sampler outperforms both by a large margin”. As the "
        "labels grow, it “is able to flatten this curve”",
        "By a large margin",
        "{} and {} times faster; twice the labels cost a factor that is {} lower",
        [
            "fig-6.2: Fast Batch GPA beats fast_gpa",
            "fig-6.2: Fast Batch GPA beats batch_gpa",
            "fig-6.4: The fast update",
        ],
    ),
    Conclusion(
        "6.3.3",
        "On Housing, the “correlation coefficients between the posterior variance and the sample variance” are those "
        "of table 6.2",
        "From -0.12 to 0.98",
        "Mean gap {}",
        ["table-6.2: Mean gap"],
        "The gap lies at the tolerance, under the closest of six readings (ablation-readings). Neither a fixed divisor "
        "of the KL term nor leaving out the retraining brings it clearly below (ablation-retraining)",
    ),
    Conclusion(
        "6.3.3",
        "On Airline, the “correlation coefficients between the posterior variance and the sample variance” are those "
        "of table 6.3",
        "From 0.1 to 1",
        "Mean gap {}",
        ["table-6.3: Mean gap"],
        "We retrain in each round, with every kernel Bayesian. The code's network agrees with the table if it is not "
        "retrained (ablation-retraining), though the thesis does not describe that. Our flights are another sample",
        [f"ablation-retraining: Table 6.3, the output kernel Bayesian, no retraining: {w}" for w in ("mean", "closer")],
    ),
    Conclusion(
        "6.3.3",
        "“The updating rule with λ calculates precisely the correct values”. Without λ, “after around 200 iterations "
        "the posterior becomes effectively useless”",
        "Five digits; nearly zero after 200 picks",
        "Largest error {} with λ; without it, {} of the true variance is left",
        ["fig-6.5: With λ", "fig-6.5: Without λ it is nearly zero"],
    ),
    Conclusion(
        "6.3.4",
        "The “correlation coefficient of GaussianProcessRegressor and GPA Sampler posterior variance” is that of "
        "table 6.4",
        "From 0.32 to 0.76",
        "Mean gap {}",
        ["table-6.4: Mean gap"],
        "The network and the process's noise were fitted to this table, so agreement does not count "
        "(ablation-readings). With that network, scikit-learn's fixed kernel agrees too (ablation-kernel)",
    ),
    Conclusion(
        "6.3.4",
        "With that process, GPA's “correlation coefficient is very high with 0.75”, while “the sample variance of the "
        "BNN only has a correlation coefficient of 0.47”",
        "Higher by 0.28",
        "Higher by {}",
        ["table-6.4: GPA's correlation is higher by"],
        "GPA is the closer of the two, but by how much depends on the network and on the process's noise, which were "
        "fitted to table 6.4 (ablation-table-6.4, ablation-kernel)",
    ),
    Conclusion(
        "6.3.5",
        "Beside the Variance Sampler, “the GPA Sampler and the Gaussian process are very similar and both select more "
        "diverse points”",
        "Judged by eye",
        "A share of {} are the same picks; spacing greater by {} and {}",
        ["fig-6.6: GPA and the process", "fig-6.6: GPA's picks are more diverse", "fig-6.6: So are"],
    ),
    Conclusion(
        "6.4",
        "On Airline, against random selection, “the Fast GPA and the Variance Sampler seem to reduce the error faster "
        "in the first active learning iterations”. “In the final iterations the errors are indistinguishable”",
        "Judged by eye",
        "Early leads of {} and {} in RMSE; final ratios of {}, {} and, for information gain, {}",
        [
            *(f"fig-6.8: {sampler} reduces the error faster" for sampler in ("gpa", "variance")),
            *(f"fig-6.8: Final RMSE of {sampler}" for sampler in ("gpa", "variance", "infogain")),
        ],
        "Neither lead can be told from zero. Both appear at the thesis's learning rate without the KL term, but the "
        "samplers then do not end level (ablation-airline-training)",
    ),
    Conclusion(
        "6.4",
        "On Housing, GPA gives “a validation RMSE of about 0.6 which can not be reached with the other methods”",
        "About 0.6",
        "GPA {}; variance {}, information gain {} and random selection {}. Less GPA's, these are {}, {} and {}",
        [
            "fig-6.9: GPA reaches",
            *(f"fig-6.9: {sampler} does not reach" for sampler in ("variance", "infogain", "random")),
            *(f"fig-6.9: Final RMSE of {sampler}" for sampler in ("variance", "infogain", "random")),
        ],
        f"{NO_CAUSE} The variance sampler reaches 0.6 too. GPA gains no lead over it with independent "
        "draws (ablation-fig-6.9), nor at the thesis's learning rate (ablation-housing-rate)",
    ),
    Conclusion(
        "6.4",
        "On Housing, “the instances selected by the Variance Sampler increase the error after active learning "
        "iteration two”",
        "Judged by eye",
        "The RMSE changes by {}",
        ["fig-6.9: The variance sampler's RMSE rises"],
        f"{NO_CAUSE} With every kernel Bayesian the error rises, but by less than the spread of three seeds "
        "(ablation-all-bayesian). The thesis's learning rate brings no clear rise either (ablation-housing-rate)",
    ),
    Conclusion(
        "6.4",
        "There is “no evidence that fine-tuning can improve upon standard training”, and its epochs “seem to increase "
        "the validation error”",
        "Judged by eye",
        "Final gain {}; peaks of {} in RMSE",
        ["fig-6.10: Fine-tuning does not", "fig-6.10: Training on the new rows"],
    ),
    Conclusion(
        "6.4",
        "With GPA, “the active learning framework works well for all three network models”",
        "The error falls steadily",
        "After round 1 the RMSE falls by {}, {} and {}",
        ["fig-6.11: BNN", "fig-6.11: NCP", "fig-6.11: DET: "],
    ),
    Conclusion(
        "6.5",
        "On molecules, GPA against random selection “shows an improvement of about 15%”",
        "15% lower",
        "A gain of {}% at the last epoch, and of {}% over the last 100",
        ["fig-6.12: GPA's gain in validation MAE", "fig-6.12: Over the last 100 epochs"],
        f"{NO_CAUSE} Our QM9 lacks the 3,054 uncharacterised molecules that the thesis had, which is the likeliest "
        "one. Neither LCMD nor last-layer features find the gain (ablation-fig-6.12)",
    ),
    Conclusion(
        "6.6.2",
        "On the satellite, “the final validation errors are, on average, below the 0.0037” of a sparse grid. The "
        "gradient norm “achieves a worse final error” than random selection",
        "Below 0.0037; 1.06 times random's error",
        "MAE {} with GPA, {} with random selection and {} with the gradient norm; {} times",
        [
            *(f"table-6.5: {sampler} ends below" for sampler in ("gpa", "random", "gradient_norm")),
            "table-6.5: Gradient norm ends above",
        ],
        "The gradient norm's error cannot be told from the sparse grid's. The rest holds",
    ),
    Conclusion(
        "6.6.2",
        "With the adaptive number of labels, GPA gets more labels than random selection, which “reduces the final "
        "validation error significantly by almost 30%”, as table 6.5 shows",
        "30% lower, with 1.71 times the labels",
        "{}% lower, with {} times the labels; mean gap {} in the ratios to random selection",
        ["table-6.5: GPA's validation MAE is", "table-6.5: gpa: labels", "table-6.5: Mean gap"],
        f"{NO_CAUSE} It is probably chance: under the same rule, the thesis's tables A.1 and A.2 give random selection "
        "about 900 labels and GPA fewer",
    ),
    Conclusion(
        "6.6.2",
        "With equal numbers of labels, “the reduction in validation error from random sampling to the GPA Sampler is "
        "insignificant”, as table 6.6 shows",
        "0.97 times random's error",
        "{} times; mean gap {} in the ratios",
        ["table-6.6: GPA's gain over random", "table-6.6: Mean gap"],
        "The table as a whole agrees. But ten seeds show a small gain for GPA, and do not show that it is below 15%",
    ),
    Conclusion(
        "6.6.3",
        "GPA and the gradient norm pick states that “have higher velocity compared to the random sampling” and a "
        "“higher gradient norm”, as table 6.7 shows",
        "1.1 to 1.9 times random's",
        "Mean gap {} in the ratios",
        ["table-6.7: Mean gap"],
    ),
    Conclusion(
        "6.6.3",
        "With lattice and Sobol states, “the results do not differ significantly from the previous experiments”",
        "Tables A.1 to A.4",
        "{}, {}, {} and {} times the error with uniform states, after falling {} times",
        [*(f"table-A.{number}: Quasi-random states" for number in (1, 2, 3, 4)), "table-A.4: The error falls"],
        "They bring no gain. With the adaptive number of labels, five seeds do not rule out a loss",
    ),
]
