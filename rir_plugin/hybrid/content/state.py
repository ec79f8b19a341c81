"""The plain form of what a hybrid knows of descriptions (docs/reference/files.md)."""

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays.rows import checked_rows
from ...arrays.state import State, checked_array
from ...features.encoder import Coder
from ..settings import FEATURE_KINDS
from .descriptions import PRIOR, Content, Described, Mapping


def serialised_content(content: Content) -> State:
    mapping, words = content.mapping, content.words
    columns = [
        {
            "name": c.name,
            "kind": c.kind,
            "tokens": c.tokens,
            "edges": c.edges,
            "size": len(c.scales),
        }
        for c in mapping.coders
    ]
    arrays = {
        "scales": np.concatenate([coder.scales for coder in mapping.coders]),
        "shares": mapping.shares,
        "coefficients": mapping.coefficients,
        "centre": mapping.centre,
        "length": np.array(mapping.length),
        "indptr": words.indptr,
        "indices": words.indices,
        "values": words.values,
        "mapped": content.items.mapped,
        "sales": content.items.sales,
        "young": content.cold,
        "weights": content.weights,
    }
    return {"features": columns} | {f"content_{name}": array for name, array in arrays.items()}


def content_in(state: State, items: int, factors: int) -> Content:
    def array(name: str, dtype: type, *shape: int | None) -> np.ndarray:
        return checked_array(state, f"content_{name}", dtype, *shape)

    scales, cold = array("scales", np.float32, None), array("young", np.bool_, None)
    coders, count = _coders(state["features"], scales), len(cold)
    words = csr_matrix((count, sum(len(coder.tokens) for coder in coders)), dtype=np.float32)
    words.indptr = array("indptr", np.int64, count + 1)
    words.indices = array("indices", np.int32, int(words.indptr[-1]))
    words.data = array("values", np.float32, len(words.indices))
    if count > items:
        raise ValueError("the model file is damaged: it describes more items than it has")
    mapping = Mapping(
        coders,
        array("shares", np.float32, len(coders)),
        array("coefficients", np.float32, len(scales), factors + 1),
        array("centre", np.float32, factors),
        array("length", np.float64).item(),
    )
    described = Described(
        checked_rows(words, "the descriptions in the file").to_scipy(),
        array("mapped", np.float32, count, factors),
        array("sales", np.float32, count),
    )
    weights = array("weights", np.float64, len(PRIOR))
    return Content(mapping, described, cold, weights)


def _coders(columns: list[dict], scales: np.ndarray) -> list[Coder]:
    try:
        ends = np.cumsum([column["size"] for column in columns], dtype=np.int64)
        coders = [
            Coder(
                str(c["name"]),
                c["kind"],
                list(map(str, c["tokens"])),
                list(map(float, c["edges"])),
                column_scales,
            )
            for c, column_scales in zip(columns, np.split(scales, ends[:-1]), strict=True)
        ]
        if all(
            coder.kind in FEATURE_KINDS
            and len(coder.tokens) == len(coder.scales) * (coder.kind != "embedding")
            for coder in coders
        ):
            return coders
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError("the model file's header is damaged: its features don't fit its arrays")
