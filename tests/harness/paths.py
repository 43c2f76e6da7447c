"""Where the sources and the build are. SYNCPROVE_BUILD names a build folder other than build/."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SYNCPROVE_BUILD", ROOT / "build")).resolve()
SYNCPROVE = BUILD / "syncprove"
