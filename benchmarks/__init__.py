"""Benchmarks, the soak test and the fitting of weights. They share the tests' fake web."""

import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
importlib.import_module("offline.sitecustomize")
