"""python bench/experiments.py FOLDER [SEEDS [NAME ...]]: run the experiments, and plot them."""

import sys
from pathlib import Path

import numpy as np
import studies
import training
from matplotlib.figure import Figure
from scipy import stats

DIMENSIONS, STEPS, GOAL = [2, 5, 10, 20, 50], 60, 0.01
SAMPLINGS = ["fixed", "safe", "safe, informed", "optimal"]


def interval(values):
    """The geometric mean over the first axis, and the ends of its 95% interval."""
    logs = np.log(np.maximum(values, 1e-12))
    margin = stats.t.isf(0.025, len(logs) - 1) * stats.sem(logs)
    return np.exp([logs.mean(axis=0), logs.mean(axis=0) - margin, logs.mean(axis=0) + margin])


def shown(values):
    rounded = (float(f"{value:.3g}") for value in interval(values))
    return "{:,g} ({:,g} to {:,g})".format(*rounded)


def band(axes, x, values, label):
    middle, low, high = interval(values)
    axes.fill_between(
        x, low, high, alpha=0.15, color=axes.plot(x, middle, label=label)[0].get_color()
    )


def figure_1(figure, seeds):
    yield "| Figure 1: variance relative to UNIF | " + " | ".join(studies.METHODS) + " |"
    for axes, kind in zip(figure.subplots(1, 2), ["mixture", "gradients"], strict=True):
        runs = [
            [studies.figure_1(kind, dim, np.random.default_rng([seed, dim])) for dim in DIMENSIONS]
            for seed in seeds
        ]
        ratios = {
            name: np.array([[one[name] for one in run] for run in runs]) for name in studies.METHODS
        }
        for name, values in ratios.items():
            band(axes, DIMENSIONS, values, name)
        axes.set(
            title=kind, xlabel="dimension", ylabel="variance / uniform", xscale="log", yscale="log"
        )
        yield (
            f"| {kind} | "
            + " | ".join(shown(stats.gmean(r, axis=1)) for r in ratios.values())
            + " |"
        )
    axes.legend()


def figure_2(figure, seeds):
    axes, needed = figure.subplots(), {}
    for method in [*studies.METHODS, "all 30"]:
        gaps = np.array([studies.figure_2(method, seed, STEPS) for seed in seeds])
        band(axes, range(STEPS + 1), np.maximum(gaps, 1e-4), method)
        needed[method] = (gaps > GOAL).sum(axis=1)
    axes.set(xlabel="iteration", ylabel="share of the first gap in loss", yscale="log")
    axes.legend()
    yield f"| Figure 2: to {GOAL:.0%} of the gap | iterations | speed-up over IS | runs cut short |"
    for method, counts in needed.items():
        speed_up, cut_short = shown(needed["IS"] / counts), (counts > STEPS).sum()
        yield f"| {method} | {shown(counts)} | {speed_up} | {cut_short} |"


def poster(figure, seeds):
    yield "| Poster: relative to fixed sampling | iterations | clock |"
    studies.descent("SGD", "safe", seed=0, shape=(20, 5))  # compiles
    for row, kind in zip(figure.subplots(2, 2), ["coordinate descent", "SGD"], strict=True):
        runs = np.array(
            [[studies.descent(kind, sampling, seed) for sampling in SAMPLINGS] for seed in seeds]
        )
        ratios = runs / runs[:, :1]
        for measure, (axes, name) in enumerate(zip(row, ["iterations", "clock"], strict=True)):
            middle, low, high = interval(ratios[..., measure])
            axes.bar(SAMPLINGS, middle, yerr=[middle - low, high - middle])
            axes.set(title=f"{kind}: {name} / fixed")
        for sampling, values in zip(SAMPLINGS[1:], ratios.transpose(1, 2, 0)[1:], strict=True):
            yield f"| {kind}, {sampling} | {shown(values[0])} | {shown(values[1])} |"


def whole_data(figure, seeds):
    yield "| Training on the digits | step size | steps | milliseconds |"
    tasks = {"convex": training.convex(), "network": training.network()}
    for row, (kind, task) in zip(figure.subplots(2, 2), tasks.items(), strict=True):
        for name, method in training.METHODS.items():
            size = training.best_step_size(task, method)
            steps, seconds = np.array([training.train(task, method, size, s) for s in seeds]).T
            for axes, values, unit in (row[0], steps, "steps"), (row[1], seconds, "seconds"):
                middle, low, high = interval(values)
                axes.bar(name, middle, yerr=[[middle - low], [high - middle]])
                axes.set(title=f"{kind}: {unit}")
            yield f"| {kind}, {name} | {size:.2g} | {shown(steps)} | {shown(1000 * seconds)} |"


EXPERIMENTS = {one.__name__: one for one in (figure_1, figure_2, poster, whole_data)}


def main(folder, seeds="6", *names):
    Path(folder).mkdir(parents=True, exist_ok=True)
    tables = []
    for experiment in map(EXPERIMENTS.get, names or EXPERIMENTS):
        figure = Figure(figsize=(10, 5), layout="constrained")
        heading, *rows = experiment(figure, range(int(seeds)))
        figure.savefig(Path(folder) / f"{experiment.__name__}.png", dpi=80)
        tables.append("\n".join([heading, "|---" * (heading.count("|") - 1) + "|", *rows]))
        print(tables[-1], end="\n\n", flush=True)
    (Path(folder) / "results.md").write_text("\n\n".join(tables) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
