"""Run the named benchmarks, or all of them. docs/benchmarks.md gives their methods and figures."""

import os
import platform
import subprocess
import sys
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parent
NOT_BENCHMARKS = ("fit", "soak")  # Each has a make target of its own.
NAMES = [
    path.stem
    for path in sorted(DIRECTORY.glob("[a-z]*.py"))
    if path.stem not in NOT_BENCHMARKS and "\ndef main(" in path.read_text(encoding="utf-8")
]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"Unknown benchmark: {', '.join(unknown)}. Choose from: {', '.join(NAMES)}")
print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
exit_codes = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    # A process for each, so that none inherits another's settings or caches.
    command = [sys.executable, "-c", f"from benchmarks.{name} import main; main()"]
    exit_codes.append(subprocess.run(command, cwd=DIRECTORY.parent).returncode)
sys.exit(any(exit_codes))
