#include "roofs/kernels.h"

#ifdef __x86_64__

// Two units with a latency of five cycles need ten independent chains.
enum { CHAINS = 14, OPERATIONS = 2 * 2 * CHAINS };

// clang-format off
#define CHAIN_LIST "0,1,2,3,4,5,6,7,8,9,10,11,12,13"
#define VECTORS "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
	"xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

#define PEAK(name, body, end)                                                     \
	static void name(uint64_t rounds)                                         \
	{                                                                         \
		__asm__ volatile(FOR_EACH(CHAIN_LIST ",14,15", "pxor %%xmm\\i, %%xmm\\i") \
				 ".p2align 6\n1:" body "dec %0\njnz 1b\n" end     \
				 : "+r"(rounds) : : VECTORS, "cc");               \
	}
#define FUSED(name, type, r) \
	PEAK(name, ".rept 2\n" FOR_EACH(CHAIN_LIST, \
	     "vfmadd231" type " %%" r "14, %%" r "15, %%" r "\\i") ".endr\n", "vzeroupper")
#define UNFUSED(name, multiply, add, end) \
	PEAK(name, ".rept 4\n" FOR_EACH("0,1,2,3,4,5,6,7", multiply) \
	     FOR_EACH("8,9,10,11,12,13", add) ".endr\n", end)
#define SSE(name, type) \
	UNFUSED(name, "mul" type " %%xmm14, %%xmm\\i", "add" type " %%xmm15, %%xmm\\i", "")
#define AVX(name, type) \
	UNFUSED(name, "vmul" type " %%ymm14, %%ymm\\i, %%ymm\\i", \
		"vadd" type " %%ymm15, %%ymm\\i, %%ymm\\i", "vzeroupper")

SSE(scalar_double, "sd")
SSE(scalar_single, "ss")
SSE(sse_double, "pd")
SSE(sse_single, "ps")
AVX(avx_double, "pd")
AVX(avx_single, "ps")
FUSED(fused_scalar_double, "sd", "xmm")
FUSED(fused_scalar_single, "ss", "xmm")
FUSED(fused_sse_double, "pd", "xmm")
FUSED(fused_sse_single, "ps", "xmm")
FUSED(avx2_double, "pd", "ymm")
FUSED(avx2_single, "ps", "ymm")
FUSED(avx512_double, "pd", "zmm")
FUSED(avx512_single, "ps", "zmm")

// Three pointers advance, since some cores have fewer units for addresses with an index.
#define STREAM(name, width, step, end)                                                  \
	static void name(struct streams s, uint64_t rounds)                             \
	{                                                                               \
		while (rounds--) {                                                      \
			struct streams at = s;                                          \
			__asm__ volatile(".p2align 5\n1:" FOR_EACH("0,1,2,3,4,5,6,7", step) \
					 "add $8*" width ", %0\nadd $8*" width ", %1\n" \
					 "add $8*" width ", %2\ncmp %3, %0\njb 1b"      \
					 : "+&r"(at.first), "+&r"(at.second), "+&r"(at.target) \
					 : "r"(s.first + s.size) : VECTORS, "cc", "memory"); \
		}                                                                       \
		__asm__ volatile("" end : : : VECTORS);                                 \
	}
#define LOADS(move, r, width) \
	move " \\i*" width "(%0), %%" r "0\n" move " \\i*" width "(%1), %%" r "1\n"
#define STREAMS(name, move, r, width, end)                     \
	STREAM(name##_load, width, LOADS(move, r, width), end) \
	STREAM(name##_move, width, LOADS(move, r, width) move " %%" r "0, \\i*" width "(%2)", end)

STREAMS(sse, "movaps", "xmm", "16", "")
STREAMS(avx, "vmovaps", "ymm", "32", "vzeroupper")
STREAMS(avx512, "vmovaps", "zmm", "64", "vzeroupper")

void kernels_find(struct kernels *kernels)
// clang-format on
{
	bool avx = __builtin_cpu_supports("avx"), fused = avx && __builtin_cpu_supports("fma");
	kernels_add_peaks(kernels, "scalar", 0, OPERATIONS,
			  fused ? fused_scalar_double : scalar_double,
			  fused ? fused_scalar_single : scalar_single);
	kernels_add_peaks(kernels, "SSE", 128, OPERATIONS, fused ? fused_sse_double : sse_double,
			  fused ? fused_sse_single : sse_single);
	if (avx)
		kernels_add_peaks(kernels, __builtin_cpu_supports("avx2") ? "AVX2" : "AVX", 256,
				  OPERATIONS, fused ? avx2_double : avx_double,
				  fused ? avx2_single : avx_single);
	array_push(&kernels->streams,
		   (struct stream_kernel){ avx ? avx_load : sse_load, avx ? avx_move : sse_move });
	if (!__builtin_cpu_supports("avx512f"))
		return;
	kernels_add_peaks(kernels, "AVX-512", 512, OPERATIONS, avx512_double, avx512_single);
	array_push(&kernels->streams, (struct stream_kernel){ avx512_load, avx512_move });
}

#endif
