"""The objective after the default number of epochs, for each solver, from the same start."""

from common import data_sets, parser, print_header, print_row
from scipy.sparse import csr_matrix

from rir_plugin import RIR


def final_loss(matrix: csr_matrix, solver: str, loss: str) -> float:
    losses: list[float] = []
    model = RIR(solver=solver, loss=loss, calculate_training_loss=True, random_state=0)
    model.fit(matrix, False, lambda epoch, elapsed, value: losses.append(value or 0.0))
    return losses[-1]


def main() -> None:
    options = parser(__doc__).parse_args()
    print_header("Data", "Loss", "als", "cg", "cd")
    for name, matrix in data_sets(options.data):
        for loss in ("square", "logit"):
            exact, *others = (final_loss(matrix, solver, loss) for solver in ("als", "cg", "cd"))
            print_row(name, loss, f"{exact:,.0f}", *(f"{o / exact - 1:+.2%}" for o in others))


if __name__ == "__main__":
    main()
