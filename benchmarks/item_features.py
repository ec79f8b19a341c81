"""HybridRIR with item features: hidden items, items with events, noise, time and fair shares.

Each LOG has its table beside it, as NAME.items.parquet. LightFM runs with --trials, if installed.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from common import in_turns, parser, print_header, print_row, seconds
from scipy.sparse import csr_matrix, hstack, identity

from rir_plugin import HybridRIR, Recommender, evaluate, read_events
from rir_plugin.evaluation.hiding import hiding_items
from rir_plugin.experiments.baselines.likeness import Likeness
from rir_plugin.experiments.judging import Among
from rir_plugin.features.encoder import fitted_coders
from rir_plugin.features.kinds import kinds_of
from rir_plugin.io.item_tables import read_item_table
from rir_plugin.models.factors import FactorModel

SHARE = 0.2


def ndcg(model: Any, train: csr_matrix, test: csr_matrix, items: np.ndarray) -> float:
    among, test = Among(model, np.flatnonzero(items)), test.multiply(items).tocsr()
    return evaluate(among, train, test, [20])["ndcg@20"]


def noise(count: int, seed: int) -> dict[str, pa.Array]:
    generator = np.random.default_rng(seed + 1)
    words = generator.integers(1000, size=(count, 8)).astype(str)
    return {"text": pa.array(map(" ".join, words)), "price": pa.array(generator.random(count))}


def lightfm(train: csr_matrix, columns: dict, trials: int, threads: int) -> FactorModel:
    """Tuned on a further fifth of the items, epochs included. It has 64 factors, as ours has."""
    import optuna
    from lightfm import LightFM

    words = hstack(fitted_coders(columns, kinds_of(columns, None))[1], "csr")
    train, warm = train.sign(), train.getnnz(axis=0) > 0
    hidden = warm & (np.random.default_rng(1).random(len(warm)) < SHARE)

    def fits(known: np.ndarray, ids: float, **settings: Any) -> Any:
        """After each five epochs. It draws its negatives from the items with events alone."""
        features = hstack([words, identity(len(known)).multiply(known) * ids], "csr", np.float32)
        features.eliminate_zeros()
        model, scorer = LightFM(64, loss="warp", random_state=0, **settings), FactorModel()
        while True:
            model.fit_partial(train[:, known], None, features[known], epochs=5, num_threads=threads)
            scorer.user_factors = np.column_stack([model.user_embeddings, np.ones(train.shape[0])])
            scorer.item_factors = np.column_stack(model.get_item_representations(features)[::-1])
            yield scorer

    def trial_score(trial: Any) -> float:
        settings = {
            "ids": trial.suggest_categorical("ids", [0.0, 0.3, 1.0]),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.15, log=True),
            "item_alpha": trial.suggest_float("item_alpha", 1e-8, 1e-4, log=True),
            "max_sampled": trial.suggest_int("max_sampled", 5, 50, log=True),
        }
        known, scores = warm & ~hidden, []
        for _, model in zip(range(6), fits(known, **settings), strict=False):
            scores.append(ndcg(model, train.multiply(known).tocsr(), train, hidden))
            if scores[-1] < 1.01 * max(scores[:-1], default=0):
                break
        trial.set_user_attr("rounds", int(np.argmax(scores)) + 1)
        return max(scores)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=4)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({"ids": 0.0, "learning_rate": 0.05, "item_alpha": 1e-8, "max_sampled": 10})
    study.optimize(trial_score, trials)
    rounds = range(study.best_trial.user_attrs["rounds"])
    return list(zip(rounds, fits(warm, **study.best_params), strict=False))[-1][1]


def hidden_items(path: Path, options: Any) -> None:
    events = read_events(path, value_column="none")
    whole = events.to_interactions(keep_ids=True)
    parts = hiding_items(whole, events, {}, SHARE, options.seed)
    train, test, hidden = parts.train, parts.test, parts.hidden
    columns = read_item_table(path.with_suffix(".items.parquet")).rows_for(whole.item_ids)
    tables = {"none": None, "real": columns, "noise": noise(train.shape[1], options.seed)}
    models = {name: HybridRIR(random_state=0, num_threads=options.threads) for name in tables}

    def timer(name: str) -> Any:
        fit = models[name].fit
        return lambda: seconds(lambda: fit(train, events=parts.events, item_features=tables[name]))

    times = in_turns(options.rounds, {name: timer(name) for name in ("none", "real")})
    timer("noise")()
    (likeness := Likeness()).fit(train, item_features=columns)
    peers = [
        likeness,
        *([lightfm(train, columns, options.trials, options.threads)] if options.trials else []),
    ]
    ours, *theirs = (ndcg(model, train, test, hidden) for model in (models["real"], *peers))
    plain, *others = (
        ndcg(model, train, test, train.getnnz(axis=0) > 0) for model in models.values()
    )
    print_row(
        path.stem,
        f"{ours:.4f}",
        *(f"{peer:.4f} ({ours / peer:.2f}x)" for peer in theirs),
        f"{plain:.4f}",
        *(f"{other / plain:.3f}x" for other in others),
        f"{times['real']:.2f} ({times['real'] / times['none']:.2f}x)",
    )


def fair_share(path: Path) -> None:
    """After a cut at 90%, with every item of the table on offer."""
    past, future = read_events(path, value_column="none").split(0.1)
    pairs = future.to_frame().merge(past.to_frame()[["user"]].drop_duplicates())[["user", "item"]]
    pairs = pd.concat(
        [pairs.drop_duplicates(), *[past.to_frame()[["user", "item"]]] * 2]
    ).drop_duplicates(keep=False)
    old, sizes, cells = set(past.item_ids[past.items]), pairs.groupby("user").size(), []
    for table in (path.with_suffix(".items.parquet"), None):
        shop = Recommender(HybridRIR(random_state=0)).fit(past, item_features=table)
        lists = shop.recommend(sizes.index)
        ideals = np.cumsum(1 / np.log2(np.arange(10) + 2))[sizes.clip(upper=10) - 1]
        hits = lists.merge(pairs)
        gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits["user"]).sum()
        cells += [1 - lists["item"].isin(old).mean()] if table else []
        cells.append((gains.reindex(sizes.index, fill_value=0) / ideals).mean())
    later = 1 - pairs["item"].isin(old).mean()
    print_row(path.stem, f"{later:.1%}", f"{cells[0]:.1%}", f"{cells[1]:.4f}", f"{cells[2]:.4f}")


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("logs", nargs="+", type=Path, metavar="LOG")
    arguments.add_argument("--trials", type=int, default=0, help="for LightFM")
    arguments.add_argument("--seed", type=int, default=0, help="of the hidden items")
    arguments.add_argument("--by-time", action="store_true", help="the new items' share of lists")
    options = arguments.parse_args()
    if options.by_time:
        print_header("Log", "Of later pairs", "Of the lists", "NDCG@10", "Without features")
    else:
        peers = ["TF-IDF", "LightFM"][: 1 + bool(options.trials)]
        print_header("Data", "Hidden", *peers, "With events", "With features", "Noise", "Fit (s)")
    for path in options.logs:
        fair_share(path) if options.by_time else hidden_items(path, options)


if __name__ == "__main__":
    main()
