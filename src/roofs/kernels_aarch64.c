#include "roofs/kernels.h"

#ifdef __aarch64__

#include <sys/auxv.h>

// Four units with a latency of four cycles need sixteen independent chains.
enum { CHAINS = 24, OPERATIONS = 2 * 2 * CHAINS };

// clang-format off
#define CHAIN_LIST "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
#define VECTORS "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", \
	"v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25"
#define SVE ".arch_extension sve\n"

#define PEAK(name, start, step)                                                          \
	static void name(uint64_t rounds)                                                \
	{                                                                                \
		__asm__ volatile(start FOR_EACH(CHAIN_LIST ",24,25", "movi v\\i\\().2d, #0") \
				 ".p2align 5\n1: .rept 2\n" FOR_EACH(CHAIN_LIST, step)   \
				 ".endr\nsubs %0, %0, #1\nb.ne 1b"                       \
				 : "+r"(rounds) : : VECTORS, "p0", "cc");                \
	}

PEAK(scalar_double, "", "fmadd d\\i, d24, d25, d\\i")
PEAK(scalar_single, "", "fmadd s\\i, s24, s25, s\\i")
PEAK(neon_double, "", "fmla v\\i\\().2d, v24.2d, v25.2d")
PEAK(neon_single, "", "fmla v\\i\\().4s, v24.4s, v25.4s")
PEAK(sve_double, SVE "ptrue p0.b\n", "fmla z\\i\\().d, p0/m, z24.d, z25.d")
PEAK(sve_single, SVE "ptrue p0.b\n", "fmla z\\i\\().s, p0/m, z24.s, z25.s")

#define STREAM(name, start, step, advance)                                              \
	static void name(struct streams s, uint64_t rounds)                             \
	{                                                                               \
		while (rounds--) {                                                      \
			struct streams at = s;                                          \
			__asm__ volatile(start ".p2align 5\n1:" FOR_EACH("0,1,2,3", step) \
					 FOR_EACH("%0,%1,%2", advance) "cmp %0, %3\nb.lo 1b" \
					 : "+&r"(at.first), "+&r"(at.second), "+&r"(at.target) \
					 : "r"(s.first + s.size)                        \
					 : "v0", "v1", "v2", "v3", "p0", "cc", "memory"); \
		}                                                                       \
	}
#define NEON_LOADS "ldp q0, q1, [%0, #32*\\i]\nldp q2, q3, [%1, #32*\\i]\n"
#define SVE_LOADS "ld1d z0.d, p0/z, [%0, #\\i, mul vl]\nld1d z1.d, p0/z, [%1, #\\i, mul vl]\n"

STREAM(neon_load, "", NEON_LOADS, "add \\i, \\i, #128")
STREAM(neon_move, "", NEON_LOADS "stp q0, q1, [%2, #32*\\i]", "add \\i, \\i, #128")
STREAM(sve_load, SVE "ptrue p0.b\n", SVE_LOADS, "addvl \\i, \\i, #4")
STREAM(sve_move, SVE "ptrue p0.b\n", SVE_LOADS "st1d z0.d, p0, [%2, #\\i, mul vl]",
       "addvl \\i, \\i, #4")

void kernels_find(struct kernels *kernels)
// clang-format on
{
	kernels_add_peaks(kernels, "scalar", 0, OPERATIONS, scalar_double, scalar_single);
	kernels_add_peaks(kernels, "Neon", 128, OPERATIONS, neon_double, neon_single);
	array_push(&kernels->streams, (struct stream_kernel){ neon_load, neon_move });
	if (!(getauxval(AT_HWCAP) & HWCAP_SVE))
		return;
	uint64_t bytes;
	__asm__ volatile(SVE "rdvl %0, #1" : "=r"(bytes));
	kernels_add_peaks(kernels, "SVE", 8 * bytes, OPERATIONS, sve_double, sve_single);
	if (KERNEL_GRANULE % (4 * bytes) == 0)
		array_push(&kernels->streams, (struct stream_kernel){ sve_load, sve_move });
}

#endif
