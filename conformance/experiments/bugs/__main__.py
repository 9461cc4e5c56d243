"""`python -m conformance.experiments.bugs BUG LINKER ARGUMENT...` links with that bug."""

import sys

from conformance.experiments.bugs.wrapper import FaultyLink, bugs

if __name__ == "__main__":
    sys.exit(FaultyLink(sys.argv[2], sys.argv[3:]).perform(bugs()[sys.argv[1]]))
