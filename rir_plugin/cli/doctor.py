"""Show the instruction set, threads, BLAS and versions in use."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "RIR_SIMD=portable, avx2 or avx512 in the environment chooses another level."


def run(options: argparse.Namespace) -> None:
    from ..experiments.machine import describe_machine

    for name, value in describe_machine().items():
        print(f"{name + ':':16}{value}")
