"""Build one archive that installs with no index, for this platform and this Python."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STEPS = """python -m venv env
env/bin/python -m pip install --no-index --find-links wheels "online-search-mcp[all]"
env/bin/online-search doctor --offline

On Windows, write env\\Scripts in place of env/bin.
"""

with tempfile.TemporaryDirectory() as scratch:
    directory = Path(scratch, "online-search")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", directory / "wheels"]
    subprocess.run([*pip, f"{ROOT}[all]"], check=True)
    subprocess.run([sys.executable, ROOT / ".ci" / "script.py", directory], check=True)
    for name in ("README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    (directory / "INSTALL.txt").write_text(STEPS, encoding="utf-8")
    name = f"online-search-py{sysconfig.get_python_version()}-{sysconfig.get_platform()}"
    print(shutil.make_archive(str(Path(sys.argv[1], name)), "zip", scratch))
