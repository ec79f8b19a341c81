import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAVED = ROOT / "tests" / "saved_models"
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```", re.DOTALL)  # in a page of the docs
