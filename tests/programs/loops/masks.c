// Loops of AVX2 whose masks have one lane of four on, or two of eight. Each comment gives the flops
// and the bytes of one of the 1000 rounds.
#include <stdint.h>

static const int64_t mask[4] = { 0, -1, 0, 0 };
static const int32_t indices[8];
static double data[4];

// ymm15 is the mask, and ymm14 holds indices.
#define LOOP(name, body)                                                                      \
	static __attribute__((noinline)) void name(void)                                      \
	{                                                                                     \
		long rounds = 1000;                                                           \
		__asm__ volatile("vmovupd %2, %%ymm15\n vmovupd %3, %%ymm14\n1:\n" body       \
				 "\ndec %0\n jnz 1b\n vzeroupper"                             \
				 : "+&r"(rounds)                                              \
				 : "r"(data), "m"(mask), "m"(indices)                         \
				 : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm14", "xmm15"); \
	}
#define PRODUCT "vmulpd %%ymm14, %%ymm14, %%ymm0\n"
#define STORE "vmaskmovpd %%ymm0, %%ymm15, (%1)\n"

// 2, 16
LOOP(chain, "vmaskmovpd (%1), %%ymm15, %%ymm1\n vaddpd %%ymm1, %%ymm1, %%ymm2\n"
	    "vxorpd %%ymm14, %%ymm2, %%ymm2\n vsqrtpd %%ymm2, %%ymm0\n" STORE)
// 2, 8
LOOP(singles, "vmulps %%ymm14, %%ymm14, %%ymm0\n vpmaskmovd %%ymm0, %%ymm15, (%1)")
// 1, 8
LOOP(narrow, "vmulpd %%xmm14, %%xmm14, %%xmm0\n vmaskmovpd %%xmm0, %%xmm15, (%1)")
// 0, 8 + 8 + 8
LOOP(gathers, "vmovapd %%ymm15, %%ymm1\n vgatherdpd %%ymm1, (%1,%%xmm14,8), %%ymm0\n"
	      "vmovapd %%ymm15, %%ymm1\n vpgatherdd %%ymm1, (%1,%%ymm14,4), %%ymm0\n"
	      "vmovapd %%ymm15, %%ymm1\n vgatherqps %%xmm1, (%1,%%ymm14,4), %%xmm0")
// 1 + 2 * 3, 32
LOOP(blend, PRODUCT "vmovapd %%ymm14, %%ymm1\n vfmadd213pd %%ymm14, %%ymm14, %%ymm1\n"
		    "vblendvpd %%ymm15, %%ymm0, %%ymm1, %%ymm2\n vmovupd %%ymm2, (%1)")
// 4, 40
LOOP(also_stored_whole, PRODUCT STORE "vmovupd %%ymm0, (%1)")
// 4, 8
LOOP(running_sum, "vaddpd %%ymm14, %%ymm0, %%ymm0\n" STORE)
// 4, 8
LOOP(shuffled, PRODUCT "vpermpd $27, %%ymm0, %%ymm0\n" STORE)
// 1, 8
LOOP(keeps_flags, "cmp %0, %0\n stc\n" PRODUCT STORE "jnc 2f\n jz 3f\n2: ud2\n3:")

int main(void)
{
	chain();
	singles();
	narrow();
	gathers();
	blend();
	also_stored_whole();
	running_sum();
	shuffled();
	keeps_flags();
	return 0;
}
