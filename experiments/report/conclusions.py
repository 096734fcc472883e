"""The thesis's conclusions, and the claims that decide each of them."""

from tfal.reproduce.conclusions import Conclusion

CONCLUSIONS = [
    Conclusion(
        "6.3.1",
        "The posterior variance converges with the number of draws as table 6.1 shows",
        "Relative errors from 0.98 to 0.01",
        "Mean gap {}",
        ["table-6.1: Mean gap"],
    ),
    Conclusion(
        "6.3.2",
        "Fast GPA is far faster than Batch GPA with single picks, and than a refitted Gaussian process",
        "More than 25 times",
        "{} and {} times",
        ["fig-6.1: Batch GPA with batch 1 over", "fig-6.1: The Gaussian process"],
        "Our baselines reuse more. Rebuilding everything for each pick, as the author's code does, closes part of the "
        "gap (ablation-fig-6.1)",
    ),
    Conclusion(
        "6.3.2",
        "The thesis's batch update beats Fast GPA and Batch GPA, and flattens the growth with the labels",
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
        "On Housing, posterior and sample variance correlate as table 6.2 shows",
        "From -0.12 to 0.98",
        "Mean gap {}",
        ["table-6.2: Mean gap"],
        "The gap lies at the tolerance. Every kernel Bayesian is the closest of six readings (ablation-readings)",
    ),
    Conclusion(
        "6.3.3",
        "On Airline they correlate as table 6.3 shows",
        "From 0.1 to 1",
        "Mean gap {}",
        ["table-6.3: Mean gap"],
        "Not found. Ruled out: which kernels are Bayesian, the prior's width and the learning rate "
        "(ablation-readings), and independent draws (ablation-table-6.3). Our flights are another sample",
    ),
    Conclusion(
        "6.3.3",
        "The fast update is exact with λ in it, and useless without",
        "Five digits; nearly zero after 200 picks",
        "Largest error {} with λ; without it, {} of the true variance is left",
        ["fig-6.5: With λ", "fig-6.5: Without λ it is nearly zero"],
    ),
    Conclusion(
        "6.3.4",
        "GPA's variance correlates with a fitted Gaussian process's as table 6.4 shows",
        "From 0.32 to 0.76",
        "Mean gap {}",
        ["table-6.4: Mean gap"],
        "The process's noise was fitted to this table, so agreement does not count (ablation-readings)",
    ),
    Conclusion(
        "6.3.4",
        "GPA's variance is closer to that process's than the network's own variance is",
        "A correlation higher by 0.28",
        "Higher by {}",
        ["table-6.4: GPA is closer"],
    ),
    Conclusion(
        "6.3.5",
        "GPA's picks are more diverse than the variance sampler's, and like the Gaussian process's",
        "Judged by eye",
        "Spacing greater by {}; a share of {} are the process's picks",
        ["fig-6.6: GPA's picks are more diverse", "fig-6.6: GPA and the process"],
    ),
    Conclusion(
        "6.4",
        "On Airline, GPA lowers the error faster than random selection at first, and ends level with it",
        "Judged by eye",
        "Early lead {} in RMSE; final ratio {}",
        ["fig-6.8: gpa reduces the error faster", "fig-6.8: Final RMSE of gpa"],
        "No sampler does better than a constant on these features, so there is little lead to find",
    ),
    Conclusion(
        "6.4",
        "On Housing, GPA reaches an RMSE that random selection does not",
        "About 0.6",
        "{}; random selection ends {} higher",
        ["fig-6.9: GPA reaches", "fig-6.10: Without fine-tuning"],
    ),
    Conclusion(
        "6.4",
        "On Housing, the variance sampler's picks raise the error after round 2",
        "Judged by eye",
        "The RMSE changes by {}",
        ["fig-6.9: The variance sampler's RMSE rises"],
        "The reading of the network. With every kernel Bayesian, the error rises from round 2 to round 5 in all three "
        "seeds, though one recovers later (ablation-all-bayesian). Independent draws are ruled out (ablation-fig-6.9)",
    ),
    Conclusion(
        "6.4",
        "Fine-tuning on the new labels raises the error for a while, and does not lower it in the end",
        "Judged by eye",
        "Peaks of {} in RMSE; final gain {}",
        ["fig-6.10: Training on the new rows", "fig-6.10: Fine-tuning does not"],
    ),
    Conclusion(
        "6.4",
        "GPA works with the BNN, the NCP and a dropout network",
        "The error falls steadily",
        "After round 1 the RMSE falls by {}, {} and {}",
        ["fig-6.11: BNN", "fig-6.11: NCP", "fig-6.11: DET: "],
    ),
    Conclusion(
        "6.5",
        "On molecules, GPA ends at a lower error than random selection",
        "15% lower",
        "A gain of {}%",
        ["fig-6.12: GPA's gain in validation MAE"],
        "Not found with the thesis's own protocol, but three seeds do not rule it out: GPA is 4% behind in two and 8% "
        "ahead in the third. Neither LCMD nor last-layer features find the gain (ablation-fig-6.12). Possible causes "
        "are chance in the thesis's one run, and where its dropout lies",
    ),
    Conclusion(
        "6.6.2",
        "On the satellite, 600 labels beat a sparse grid of 45,000 points, and gradient-norm picks lose to random ones",
        "Below 0.0037; 1.48 times random's error",
        "MAE {} with GPA and {} with random picks; {} times",
        ["fig-6.14: gpa ends below", "fig-6.14: random ends below", "fig-6.14: Gradient norm ends above"],
    ),
    Conclusion(
        "6.6.2",
        "With the adaptive number of labels the samplers compare as table 6.5 shows",
        "GPA's error 30% lower, with 71% more labels",
        "Mean gap {} in the ratios to random selection",
        ["table-6.5: Mean gap"],
        "Our adaptive rule gives random selection over a third more labels than the thesis's did. With the numbers of "
        "labels fixed, the errors agree (table-6.6)",
    ),
    Conclusion(
        "6.6.2",
        "With equal numbers of labels they compare as table 6.6 shows",
        "GPA level with random selection",
        "Mean gap {} in the ratios",
        ["table-6.6: Mean gap"],
    ),
    Conclusion(
        "6.6.3",
        "GPA and the gradient norm pick fast states with steep values, as table 6.7 shows",
        "1.1 to 1.9 times random's",
        "Mean gap {} in the ratios",
        ["table-6.7: Mean gap"],
    ),
    Conclusion(
        "6.6.3",
        "Lattice and Sobol states bring no significant gain",
        "Tables A.1 to A.4",
        "{}, {}, {} and {} times the error with uniform states, after falling {} times",
        [*(f"table-A.{number}: Quasi-random states" for number in (1, 2, 3, 4)), "table-A.4: The error falls"],
    ),
]
