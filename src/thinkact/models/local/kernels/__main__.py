"""Check the library that is named, and print what suits this processor. A crash here harms no run."""

import json
import sys

from thinkact.models.local.kernels.check import check
from thinkact.models.local.kernels.graphs import Graphs
from thinkact.models.local.kernels.timing import choices

if __name__ == "__main__":
    graphs = Graphs(sys.argv[1])
    check(graphs)
    print(json.dumps(choices(graphs)))
