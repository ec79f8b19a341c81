"""Search a model's settings on validation data, and write them as YAML for --config.

Settings given with --set or --config stay as they are.
"""

import argparse

from ..data.options import NO_TARGET, TIME_SPLITS
from ..experiments import USUAL_TRIALS
from ..io.atomic import check_outputs
from . import options as shared
from . import process, reading, splitting


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=reading.FILE_HELP)
    add("-o", "--output", type=shared.output, metavar="YAML", help="default: standard output")
    add(
        "--trials",
        type=shared.at_least(1),
        metavar="N",
        help=f"counting those in --study (default: {USUAL_TRIALS}, or no limit with --seconds)",
    )
    add("--seconds", type=shared.at_least(1), metavar="S", help="start no trial after this long")
    add("--metric", default="ndcg@10", help="what to maximise (default: ndcg@10)")
    add("--validation-share", type=shared.share, default=0.1, metavar="SHARE", help="default: 0.1")
    add(
        "--study",
        type=shared.kept_file,
        metavar="FILE",
        help="keep finished trials here, and go on from them",
    )
    shared.add_include_seen(parser, "tune for lists that may have repeats")
    splitting.add_validation_split(parser)
    shared.add_model_options(parser)
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..experiments.tuner import Holdout, budget, validation_for
    from ..experiments.tuning import search
    from ..io.atomic import descriptor_of, write_text
    from ..io.permissions import access_of

    named = shared.named_config(options)
    check_outputs([options.output, options.study], [options.file])
    dataset = splitting.read(options, named)
    config = reading.config_for(options, dataset)
    if options.split not in TIME_SPLITS:
        shared.refuse_given(options, ["include_seen", "target"], "it is for a split by time")
    if options.split == "last":
        shared.refuse_given(options, ["validation_share"], "one event of each user is set aside")

    def on_trial(done: int, best: float) -> None:
        shared.announce(f"trial {done}: best {options.metric} {best:.4f}")

    holdout = Holdout(options.split, options.metric, options.validation_share, options.include_seen)
    validation = validation_for(config, dataset, holdout, options.seed)
    splitting.announce_protocol(config.model, options, dataset)
    trials, seconds = budget(options.trials, options.seconds)
    tuned = search(config, validation, trials, seconds, options.seed, options.study, on_trial)
    # These belong to a run, so that --threads and --seed still work beside the file.
    params = {
        k: v for k, v in tuned.config.params.items() if k not in ("num_threads", "random_state")
    }
    if params.get("target") == NO_TARGET and not (
        options.target or (named and named.params.get("target"))
    ):
        del params["target"]  # which only this split has chosen
    result = tuned.config._replace(params=params)
    shown = f"# validation {options.metric} {tuned.score:.4f}, best of {tuned.trials} trials\n"
    shown += result.to_yaml()
    if not options.output or descriptor_of(options.output) == 1:
        print(shown, end="")
        return
    # First, so that a failed write loses nothing.
    process.report(shown.rstrip("\n"), options.output)
    write_text(options.output, result.to_yaml(), access_of(options.file))
