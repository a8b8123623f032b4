"""Run every benchmark and store the figures; or run only the named ones, and store nothing."""

import sys

from benchmarks import calls, experiments, processes, reading, scans
from benchmarks.ledger import Ledger
from micpaper import mice, mine
from micpaper.experiments.cost import hardware
from micpaper.storage.paths import RESULTS
from micpaper.storage.results import save, stamp

PARTS = [calls.table_settings, calls.defaults, calls.awkward, calls.tables, calls.batches]
PARTS += [experiments.table_rows]
PARTS += [scans.scan_time, scans.scan_memory, processes.start_up, processes.memory]
PARTS += [reading.million_rows]

by_name, ledger = {part.__name__: part for part in PARTS}, Ledger()
if set(sys.argv[1:]) - set(by_name):
    sys.exit(f"choose from {', '.join(by_name)}")
for compile_now in (mice, mine):
    compile_now(range(9), range(9))
    compile_now(range(9), [range(9)] * 2)  # batches have kernels of their own
for name in sys.argv[1:] or by_name:
    by_name[name](ledger)
if not sys.argv[1:]:
    result = stamp(ledger.dataset().assign_attrs(hardware=hardware()), "benchmark", {})
    save(result, RESULTS / "benchmark.nc", is_copied=True)  # git keeps the old one
