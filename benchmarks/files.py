"""A hybrid's file: its size, how much of that its events take, and the times to fit and load it."""

import io
import zipfile
from pathlib import Path

from common import parser, print_header, print_row, seconds

from rir_plugin import HybridRIR, Recommender


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("logs", nargs="+", type=Path)
    options = arguments.parse_args()
    print_header("Log", "Fit (s)", "File (MB)", "Its events (MB)", "Load (ms)")
    for path in options.logs:
        recommender, stream = Recommender(HybridRIR(random_state=0)), io.BytesIO()
        rounds = range(options.rounds)
        fit = min(seconds(lambda r=recommender, p=path: r.fit(p, False)) for _ in rounds)
        recommender.save(stream)
        saved = stream.getvalue()
        load = min(seconds(lambda s=saved: Recommender.load(io.BytesIO(s))) for _ in rounds)
        parts = zipfile.ZipFile(stream).infolist()
        events = sum(part.file_size for part in parts if part.filename.startswith("event"))
        sizes = (f"{size / 1e6:.1f}" for size in (len(saved), events))
        print_row(path.stem, f"{fit:.2f}", *sizes, f"{1000 * load:.0f}")


if __name__ == "__main__":
    main()
