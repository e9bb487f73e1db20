/* Chooses among the kernel tables that were compiled in. */
#include "kernel/kernels.h"

extern const nj_kernels nj_kernels_baseline, nj_kernels_avx2, nj_kernels_avx512, nj_kernels_simd128;

static const nj_kernels *table_at(unsigned index)
{
#ifdef NJ_X86_KERNELS
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vbmi2") &&
                  __builtin_cpu_supports("avx512vpopcntdq");
    if (index == 1 && avx2) return &nj_kernels_avx2;
    if (index == 2 && avx512) return &nj_kernels_avx512;
#elif defined(__EMSCRIPTEN__) /* a module that the browser has accepted runs all its instructions */
    if (index == 1) return &nj_kernels_simd128;
#endif
    return index == 0 ? &nj_kernels_baseline : NULL;
}

const nj_kernels *nj_kernels_find(const char *name)
{
    const nj_kernels *found = NULL;
    for (unsigned index = 0; table_at(index); index++)
        if (!name || !strcmp(name, table_at(index)->name)) found = table_at(index);
    return found;
}

const char *nj_kernels_name(unsigned index)
{
    return table_at(index) ? table_at(index)->name : NULL;
}
