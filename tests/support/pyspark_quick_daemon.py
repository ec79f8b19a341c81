"""Spark's own daemon, on the installed pyspark.

Spark puts archives of its sources on the path. Each worker would compile those anew, and each task
would index them again, which takes far longer than these tests' work.
"""

import runpy
import sys

sys.path[:] = [place for place in sys.path if not place.endswith((".zip", ".jar"))]
sys.path_importer_cache.clear()
runpy.run_module("pyspark.daemon", run_name="__main__")
