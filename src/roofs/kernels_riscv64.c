#include "roofs/kernels.h"

#ifdef __riscv

#include <sys/auxv.h>

// Vector chains are pairs of registers, which eases the work of a narrow front end.
enum { CHAINS = 24, OPERATIONS = 2 * 2 * CHAINS };

// clang-format off
#define CHAIN_LIST "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
#define PAIR_LIST "0,2,4,6,8,10,12,14,16,18,20,22"
// Older compilers cannot name vector registers. Callers expect to lose them all.
#define FLOATS "f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12", \
	"f13", "f14", "f15", "f16", "f17", "f18", "f19", "f20", "f21", "f22", "f23", "f24"
#define RVV(text) ".option push\n.option arch, +v\n" text "\n.option pop\n"

#define PEAK(name, text)                                                 \
	static void name(uint64_t rounds)                                \
	{                                                                \
		__asm__ volatile(text : "+r"(rounds) : : FLOATS, "t0");  \
	}
#define ROUNDS(body) "1: .rept 2\n" body ".endr\naddi %0, %0, -1\nbnez %0, 1b"
#define SCALAR(name, type)                                                  \
	PEAK(name, FOR_EACH(CHAIN_LIST ",24", "fcvt." type ".w f\\i, zero") \
	     ROUNDS(FOR_EACH(CHAIN_LIST, "fmadd." type " f\\i, f24, f24, f\\i")))
#define VECTOR(name, element)                                     \
	PEAK(name, RVV("vsetvli t0, zero, " element ", m2, ta, ma\n" \
	     FOR_EACH(PAIR_LIST ",24,26", "vmv.v.i v\\i, 0")      \
	     ROUNDS(FOR_EACH(PAIR_LIST, "vfmacc.vv v\\i, v24, v26"))))

SCALAR(scalar_double, "d")
SCALAR(scalar_single, "s")
VECTOR(rvv_double, "e64")
VECTOR(rvv_single, "e32")

#define STREAM(name, text)                                                              \
	static void name(struct streams s, uint64_t rounds)                             \
	{                                                                               \
		while (rounds--) {                                                      \
			struct streams at = s;                                          \
			__asm__ volatile(text                                           \
					 : "+&r"(at.first), "+&r"(at.second), "+&r"(at.target) \
					 : "r"(s.first + s.size)                        \
					 : "t0", "f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7", \
					   "f8", "memory");                             \
		}                                                                       \
	}
#define EIGHT "0,1,2,3,4,5,6,7"
#define SCALAR_LOADS "1:" FOR_EACH(EIGHT, "fld f\\i, 8*\\i(%0)") FOR_EACH(EIGHT, "fld f8, 8*\\i(%1)")
#define SCALAR_NEXT FOR_EACH("%0,%1,%2", "addi \\i, \\i, 64") "bltu %0, %3, 1b"
#define RVV_LOADS "vsetvli t0, zero, e64, m4, ta, ma\nslli t0, t0, 3\n" \
	"1: vle64.v v0, (%0)\nvle64.v v4, (%1)\n"
#define RVV_NEXT FOR_EACH("%0,%1,%2", "add \\i, \\i, t0") "bltu %0, %3, 1b"

STREAM(scalar_load, SCALAR_LOADS SCALAR_NEXT)
STREAM(scalar_move, SCALAR_LOADS FOR_EACH(EIGHT, "fsd f\\i, 8*\\i(%2)") SCALAR_NEXT)
STREAM(rvv_load, RVV(RVV_LOADS RVV_NEXT))
STREAM(rvv_move, RVV(RVV_LOADS "vse64.v v0, (%2)\n" RVV_NEXT))

void kernels_find(struct kernels *kernels)
// clang-format on
{
	kernels_add_peaks(kernels, "scalar", 0, OPERATIONS, scalar_double, scalar_single);
	array_push(&kernels->streams, (struct stream_kernel){ scalar_load, scalar_move });
	if (!(getauxval(AT_HWCAP) & 1 << ('V' - 'A')))
		return;
	uint64_t bytes;
	__asm__ volatile(RVV("csrr %0, vlenb") : "=r"(bytes));
	kernels_add_peaks(kernels, "RVV", 8 * bytes, OPERATIONS, rvv_double, rvv_single);
	if (KERNEL_GRANULE % (4 * bytes) == 0)
		array_push(&kernels->streams, (struct stream_kernel){ rvv_load, rvv_move });
}

#endif
