"""``tfal simulate`` at work: would active learning have saved labels on this table?"""

import argparse
import re
import warnings

import pandas as pd
from tqdm import tqdm

from tfal import plots
from tfal._internal.files import atomic
from tfal._internal.messages import counted, say, warn
from tfal.campaign import selection
from tfal.campaign.learning_curves import Learning
from tfal.campaign.replay import Search
from tfal.cli import screen
from tfal.cli.arguments import goals, request
from tfal.cli.round import campaign_on, read_records
from tfal.tables.destinations import check_destinations
from tfal.tables.output import standard_output


def simulate(args: argparse.Namespace) -> None:
    out, reading = args.out, request(args)
    selection.check_sampler_names(args.samplers)
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, and {out} is a file")
    if out.exists():
        check_destinations([out / "curves.csv", out / "curves.png"], [args.table])
    records = read_records(args.table, None, None, reading)
    campaign = campaign_on(records, reading, model=args.model, **goals(args))
    screen.say_transformations(campaign)
    problem = campaign.problem
    names = list(dict.fromkeys(args.samplers)) or [str(campaign.sampler)]
    samplers = {name: selection.chosen_sampler(problem, name) for name in ["random", *names]}
    if len(samplers) == 1:
        raise ValueError("name a sampler to compare with random")
    if len(problem.pool):
        say(f"Left out {counted(len(problem.pool), 'row')} with no result; a simulation needs the answers.")
    if args.batch and not problem.goals.sought:
        raise ValueError("--batch is for a search: pass --maximize or --minimize too")
    run = (
        Search(problem, args.labels, args.batch) if problem.goals.sought else Learning(problem, args.labels, args.seeds)
    )
    out.mkdir(parents=True, exist_ok=True)

    labels = f"{run.counts[0]} to {run.counts[-1]} labels"
    say(f"Simulating {labels} with {counted(args.seeds, 'seed')} and the model {problem.model_title}.")
    rounds = (
        {"sampler": name, "seed": seed, "labels": count} | figures
        for seed in range(args.seeds)
        for name, sampler in samplers.items()
        for count, figures in zip(run.counts, run.curve(sampler, seed), strict=True)
    )
    total = args.seeds * len(samplers) * len(run.counts)
    with warnings.catch_warnings(record=True) as caught:
        curves = pd.DataFrame(tqdm(rounds, desc="Training", total=total, unit="fit", leave=False, disable=None))
    # The rounds repeat a sampler's warning with other numbers.
    for message in {re.sub(r"[\d.]+", "", str(each.message)): each.message for each in caught}.values():
        warn(f"in at least one round, {message}.")
    with atomic(out / "curves.csv") as draft:
        curves.to_csv(draft, index=False)
    sheet, (ax,) = plots.figure()
    plots.curves(ax, curves, "labels", curves.columns[3])
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Labels (measured rows)", ylabel=run.axis_label)
    title = f"Active learning on {records.source.title}"
    plots.save(sheet, out / "curves.png", title=title, note=plots.spread_note(curves))
    say(f"Wrote {out / 'curves.csv'} and {out / 'curves.png'}.")
    with standard_output() as file:
        file.writelines(f"{run.verdict(curves, name)}\n" for name in list(samplers)[1:])
