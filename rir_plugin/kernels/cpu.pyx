"""Which instruction sets this processor and its operating system can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define RIR_HAS(feature) (__builtin_cpu_supports(feature) != 0)
    #else
    #define RIR_HAS(feature) 0
    #endif
    #define RIR_AVX2 (RIR_HAS("avx2") && RIR_HAS("fma"))
    #define RIR_AVX512 (RIR_HAS("avx512f") && RIR_HAS("avx512bw") && RIR_HAS("avx512vl"))
    """
    bint RIR_AVX2
    bint RIR_AVX512


def supported_levels():
    """Slowest first."""
    if not RIR_AVX2:
        return ["portable"]
    return ["portable", "avx2", "avx512"] if RIR_AVX512 else ["portable", "avx2"]
