"""Everything that runs on MLX. One thread must own it, and it does not survive a fork."""

import os
import sys

os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # it misses PyTorch, needlessly

if sys.platform == "linux":
    # On a CPU, MLX would call a C++ compiler for each fused kernel, and gain nothing by it.
    os.environ.setdefault("MLX_DISABLE_COMPILE", "1")
