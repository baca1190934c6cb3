"""Build online-search.pyz in the directory given. It needs only the standard library."""

import py_compile
import shutil
import sys
import tempfile
import zipapp
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

output_path = Path(sys.argv[1], "online-search.pyz")
output_path.parent.mkdir(parents=True, exist_ok=True)
with tempfile.TemporaryDirectory() as directory:
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(
        ROOT / "online_search_core", Path(directory, "online_search_core"), ignore=ignore
    )
    for name in ("online_search.py", "channels.py", "LICENSE", ".ci/wheel/__main__.py"):
        shutil.copy(ROOT / name, directory)
    # Python cannot cache bytecode in an archive. Another version of it falls back to the source.
    for source in list(Path(directory).rglob("*.py")):
        py_compile.compile(
            source,
            source.with_suffix(".pyc"),
            source.relative_to(directory).as_posix(),
            doraise=True,
            invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH,
        )
    zipapp.create_archive(directory, output_path, "/usr/bin/env python3", compressed=True)
print(output_path)
