"""NDCG@10 of item codes, as a share of a 64-float RIR's, beside faiss's codes of those floats."""

from typing import Any

import faiss
import numpy as np
from common import data_sets, parser, print_header, print_row
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from rir_plugin import RIR, DiscreteRIR, evaluate, random_split

# With its scale, a 64-bit code takes 12 bytes and a 256-bit one 36.
PEERS = {
    64: ("PQ16x6np", "OPQ12_72,PQ12np", "RR64,RaBitQ"),
    256: ("PQ32x9np", "OPQ36_72,PQ36np", "RR64,RaBitQ2"),
}


class Quantised:
    """Float users against a faiss index of the float items."""

    def __init__(self, model: Any, kind: str) -> None:
        self.users, self.kind = model.user_factors, kind
        self.index = faiss.index_factory(model.factors, kind, faiss.METRIC_INNER_PRODUCT)
        # At faiss's defaults, training would take an hour for six data sets.
        if kind.startswith("OPQ"):
            rotation = faiss.downcast_VectorTransform(self.index.chain.at(0))
            rotation.max_train_points, rotation.niter, rotation.niter_pq_0 = 8192, 12, 10
            rotation.niter_pq = 2
        if "PQ" in kind:
            inner = faiss.downcast_index(getattr(self.index, "index", self.index))
            inner.pq.cp.max_points_per_centroid, inner.pq.cp.niter = 40, 15
        self.index.train(model.item_factors)
        self.index.add(model.item_factors)

    def quickest(self) -> Any:
        """A product quantiser's score is the dot product with what it decodes to."""
        decoded = RIR()
        decoded.user_factors = self.users
        decoded.item_factors = self.index.reconstruct_n(0, self.index.ntotal)
        return self if "RaBitQ" in self.kind else decoded

    def recommend(self, userid: NDArray, user_items: csr_matrix, N: int = 10) -> Any:
        ids, counts = np.empty((len(userid), N), np.int64), user_items.getnnz(axis=1)
        for rows in np.array_split(np.argsort(counts), min(20, len(userid))):
            nearest = self.index.search(self.users[userid[rows]], N + int(counts[rows].max()))[1]
            for row, listed in zip(rows, nearest, strict=True):
                ids[row] = listed[~np.isin(listed, user_items[row].indices)][:N]
        return ids, np.broadcast_to(-np.arange(N, dtype=np.float32), ids.shape)


def shares(matrix: csr_matrix, threads: int) -> dict[str, float]:
    train, test = random_split(matrix, random_state=0)

    def fitted(model: Any) -> Any:
        model.num_threads, model.random_state = threads, 0
        model.fit(train, show_progress=False)
        return model

    floats, ratios = fitted(RIR()), {}
    best = evaluate(floats, train, test)["ndcg@10"]
    for bits, kinds in PEERS.items():
        models = {
            f"{bits} bits, float users | {bits // 8 + 4}": fitted(
                DiscreteRIR(bits, float_users=True)
            ),
            f"{bits} bits, binary users | {bits // 8}": fitted(DiscreteRIR(bits)),
        }
        for kind in kinds:
            peer = Quantised(floats, kind)
            models[f"faiss {kind} | {peer.index.sa_code_size()}"] = peer.quickest()
        ratios |= {name: evaluate(m, train, test)["ndcg@10"] / best for name, m in models.items()}
    return ratios


def main() -> None:
    options = parser(__doc__).parse_args()
    faiss.omp_set_num_threads(options.threads)
    columns = {name: shares(matrix, options.threads) for name, matrix in data_sets(options.data)}
    print_header("Codes", "Bytes", *columns, "Mean")
    for row in next(iter(columns.values())):
        values = [column[row] for column in columns.values()]
        print_row(row, *(f"{value:.0%}" for value in (*values, np.mean(values))))


if __name__ == "__main__":
    main()
