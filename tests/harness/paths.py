"""Where the sources and the build are. SYNCPROVE_BUILD names a build folder other than build/, and
SYNCPROVE_UNDER_TEST a command other than its own.
"""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SYNCPROVE_BUILD", ROOT / "build")).resolve()
SYNCPROVE = Path(os.environ.get("SYNCPROVE_UNDER_TEST", BUILD / "syncprove"))
