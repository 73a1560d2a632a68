"""Where the tests' data is kept."""

from tests.support.programs import ROOT

DATA = ROOT / "tests" / "data"
RECORDINGS = DATA / "traces"
RELEASED = DATA / "released" / "v1"
