"""The sizes past which input is refused at once. docs/reference/limits.md lists them."""

LINE_CHARACTERS = 32_000_000
YAML_BYTES = 1_000_000
YAML_VALUES = 100_000  # with every alias written out
SWEEP_ROWS = 10_000
SPLITS = 1_000
BOOSTS = PINS = 50  # in one request, or in one scenario

# An .npz or .xlsx may unpack to this much more than UNPACKED_RATIO times its size.
UNPACKED_BYTES, UNPACKED_RATIO = 50_000_000, 100
# Each row and column of a matrix gets an id, so a side may be this much longer than
# SIDE_PER_ENTRY times the entries.
EMPTY_SIDE, SIDE_PER_ENTRY = 5_000_000, 100

# In one request over HTTP.
REQUEST_BYTES = 1_000_000
REQUEST_ITEMS = 1_000  # in the answer
REQUEST_IDS = 50_000  # in a rule's list
REQUEST_HISTORY = 1_000
REQUEST_COLUMNS = 50
REQUEST_EVENTS, EVENT_TEXT = 10_000, 1_000  # in a batch; and the characters of an id in one
EVENT_VALUE = 10**15

WORKERS = 256


def require(size: float, limit: float, what: str) -> None:
    if size > limit:
        raise ValueError(f"{what} is past the limit of {limit:,.0f} (docs/reference/limits.md)")
