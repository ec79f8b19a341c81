"""What a measurement ran on."""

import platform
from importlib import metadata
from typing import Any

from threadpoolctl import threadpool_info

from .. import kernels
from ..runtime.threads import thread_count


def describe_machine() -> dict[str, Any]:
    packages = ("rir-plugin", "numpy", "scipy", "implicit")
    return {
        "platform": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in packages},
        "simd": kernels.level(),
        "simd available": ", ".join(kernels.cpu.supported_levels()),
        "threads": thread_count(),
        "blas": "; ".join(
            f"{library['internal_api']} {library['version']} on {library['num_threads']} threads"
            for library in threadpool_info()
            if library["user_api"] == "blas"
        )
        or "none that threadpoolctl knows",
    }
