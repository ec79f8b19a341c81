"""SparkHybridRIR. It schedules what is in `rir_plugin.hybrid.shards`."""
