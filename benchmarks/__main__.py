"""The command that prints the tables of docs/performance.md."""

import argparse

from benchmarks import (
    app,
    beyond_memory,
    cluster,
    compiling,
    documents,
    fitting,
    intervals,
    load,
    memory,
    optimal,
    preparing,
    reading,
)
from benchmarks.measuring import cpu_ticks

REPORTS = {
    "boosting": fitting.report_boosting,
    "tables": fitting.report_other_tables,
    "largest": fitting.report_largest,
    "losses": fitting.report_losses,
    "exact": fitting.report_exact,
    "predicting": fitting.report_predicting,
    "growth": fitting.report_growth,
    "bundling": fitting.report_bundling,
    "multiway": fitting.report_multiway,
    "optimal": optimal.report,
    "disk": beyond_memory.report,
    "cluster": cluster.report,
    "reading": reading.report,
    "scoring": reading.report_scoring,
    "preparing": preparing.report,
    "documents": documents.report,
    "intervals": intervals.report,
    "compiling": compiling.report,
    "app": app.report,
    "load": load.report,
    "uploads": load.report_uploads,
    "memory": memory.report,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--only", choices=REPORTS, nargs="+", default=REPORTS)
    for name in parser.parse_args().only:
        print(f"\n## {name.capitalize()}\n", flush=True)
        before = cpu_ticks()
        REPORTS[name]()
        worked, stolen = (now - then for now, then in zip(cpu_ticks(), before, strict=True))
        print(f"\nOther machines took {stolen / max(worked + stolen, 1):.0%} of the time.")
