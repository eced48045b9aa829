// What single instructions count for, also those that this CPU cannot run. The assembler encodes
// them, and the expected values are from the makers' manuals.
#include "collect/loops/instruction_work.h"

#include <stdio.h>

#include "unit.h"

#ifdef __x86_64__
// Compares every count for one run of an instruction, in which a `rep` makes 7 iterations.
#define EXPECT(text, ...)                                                            \
	({                                                                           \
		const uint8_t *code;                                                 \
		__asm__(".pushsection .rodata\n1: " text "\n.zero 15\n.popsection\n" \
			"lea 1b(%%rip), %0"                                          \
			: "=r"(code));                                               \
		expect(text, code, (uint64_t[LOOP_COUNT_KINDS]){ __VA_ARGS__ });     \
	})
#define LOADS(bytes) [LOOP_BYTES_LOADED] = (bytes)
#define STORES(bytes) [LOOP_BYTES_STORED] = (bytes)
#define DOUBLES(flops, bits) \
	[LOOP_VECTOR_DOUBLE] = (flops), [LOOP_VECTOR_BITS] = (uint64_t)(flops) * (bits)
#define SINGLES(flops, bits) \
	[LOOP_VECTOR_SINGLE] = (flops), [LOOP_VECTOR_BITS] = (uint64_t)(flops) * (bits)
#define GATHERS(bytes) [LOOP_GATHERED_BYTES] = (bytes), [LOOP_UNREAD_MASKS] = 1
#define MASKS(bytes) [LOOP_MASKED_BYTES] = (bytes), [LOOP_UNREAD_MASKS] = 1

static void expect(const char *text, const uint8_t *code, const uint64_t each_run[LOOP_COUNT_KINDS])
{
	uint64_t counts[LOOP_COUNT_KINDS] = { 0 };
	struct instruction_work work = instruction_work_of(cursor_over(code, 15), 0);
	instruction_work_add(&work, 10, 70, counts);
	for (int kind = 0; kind < LOOP_COUNT_KINDS; kind++)
		if (counts[kind] != 10 * each_run[kind])
			fail_msg("%s: count %d is %lu in 10 runs", text, kind, counts[kind]);
}

TEST(flops_are_lanes_times_operations)
{
	EXPECT("addsd (%%rax), %%xmm0", [LOOP_SCALAR_DOUBLE] = 1, LOADS(8));
	EXPECT("vsqrtss %%xmm1, %%xmm1, %%xmm0", [LOOP_SCALAR_SINGLE] = 1);
	EXPECT("mulps %%xmm1, %%xmm0", SINGLES(4, 128));
	EXPECT("vmaxpd (%%rax), %%ymm1, %%ymm0", DOUBLES(4, 256), LOADS(32));
	EXPECT("vaddsubpd %%ymm2, %%ymm1, %%ymm0", DOUBLES(4, 256));
	EXPECT("vfnmadd132sd %%xmm2, %%xmm1, %%xmm0", [LOOP_SCALAR_DOUBLE] = 2,
	       [LOOP_FUSED_FLOPS] = 2);
	EXPECT("vfmaddsub231ps %%zmm2, %%zmm1, %%zmm0", SINGLES(32, 512), [LOOP_FUSED_FLOPS] = 32);
	EXPECT("vfmadd231pd (%%rax)%{1to8%}, %%zmm1, %%zmm0",
	       DOUBLES(16, 512), [LOOP_FUSED_FLOPS] = 16, LOADS(8));
	EXPECT("vaddph %%zmm2, %%zmm1, %%zmm0", SINGLES(32, 512));
	EXPECT("vdpbf16ps %%zmm2, %%zmm1, %%zmm0", SINGLES(64, 512), [LOOP_FUSED_FLOPS] = 64);
	EXPECT("haddpd %%xmm1, %%xmm0", DOUBLES(2, 128), [LOOP_REDUCED_FLOPS] = 2);
	EXPECT("dpps $0x71, %%xmm1, %%xmm0", SINGLES(5, 128), [LOOP_REDUCED_FLOPS] = 5);
	EXPECT("fmull (%%rax)", [LOOP_SCALAR_DOUBLE] = 1, LOADS(8));
	EXPECT("faddp", [LOOP_SCALAR_DOUBLE] = 1);
}

TEST(moves_and_comparisons_are_no_flops)
{
	EXPECT("vmovupd %%zmm0, (%%rax)", STORES(64));
	EXPECT("movhpd (%%rax), %%xmm0", LOADS(8));
	EXPECT("vbroadcastss (%%rax), %%ymm0", LOADS(4));
	EXPECT("xorps %%xmm0, %%xmm0", 0);
	EXPECT("cmpltpd %%xmm1, %%xmm0", 0);
	EXPECT("cvtsd2ss %%xmm1, %%xmm0", 0);
	EXPECT("fchs", 0);
	EXPECT("cmp %%rax, %%rbx", 0);
}

TEST(integers_count_apart)
{
	EXPECT("addl $1, (%%rax)", [LOOP_SCALAR_INTEGER] = 1, LOADS(4), STORES(4));
	EXPECT("vpaddd %%ymm2, %%ymm1, %%ymm0", [LOOP_VECTOR_INTEGER] = 8);
	EXPECT("psubb %%xmm1, %%xmm0", [LOOP_VECTOR_INTEGER] = 16);
}

TEST(bytes_are_real_accesses)
{
	EXPECT("lea 8(%%rax), %%rbx", 0);
	EXPECT("nopw (%%rax, %%rax)", 0);
	EXPECT("prefetcht0 (%%rax)", 0);
	EXPECT("prefetchw (%%rax)", 0);
	EXPECT("push %%rax", STORES(8));
	EXPECT("call *(%%rax)", LOADS(8), STORES(8));
	EXPECT("ret", LOADS(8));
	EXPECT("rep ret", LOADS(8));
	EXPECT("movsq", LOADS(8), STORES(8));
	EXPECT("rep movsq", LOADS(56), STORES(56));
	EXPECT("rep stosb", STORES(7));
}

TEST(masks_make_an_upper_bound)
{
	EXPECT("vmaskmovpd %%ymm0, %%ymm1, (%%rax)", STORES(32), MASKS(32));
	EXPECT("vpmaskmovd (%%rax), %%xmm1, %%xmm0", LOADS(16), MASKS(16));
	EXPECT("vmulpd (%%rax), %%zmm1, %%zmm0%{%%k1%}", DOUBLES(8, 512), [LOOP_MASKED_FLOPS] = 8,
	       LOADS(64), MASKS(64));
	EXPECT("vgatherdpd %%ymm2, (%%rax, %%xmm1, 8), %%ymm0", LOADS(32), GATHERS(32));
	EXPECT("vgatherdpd %%xmm2, (%%rax, %%xmm1, 8), %%xmm0", LOADS(16), GATHERS(16));
	EXPECT("vgatherqps %%xmm2, (%%rax, %%xmm1, 4), %%xmm0", LOADS(8), GATHERS(8));
	EXPECT("vpgatherqd (%%rax, %%zmm1, 4), %%ymm0%{%%k1%}", LOADS(32), GATHERS(32));
	EXPECT("vscatterdps %%zmm0, (%%rax, %%zmm1, 4)%{%%k1%}", STORES(64), GATHERS(64));
}

TEST(what_cannot_be_counted_is_unseen)
{
	EXPECT("fsin", [LOOP_UNSEEN_OPERATIONS] = 1);
	EXPECT("tdpbf16ps %%tmm2, %%tmm1, %%tmm0", [LOOP_UNSEEN_OPERATIONS] = 1);
	EXPECT(".byte 0x06", [LOOP_UNSEEN_OPERATIONS] = 1);
	EXPECT("syscall", [LOOP_UNSEEN_CALLS] = 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flops_are_lanes_times_operations),
		cmocka_unit_test(moves_and_comparisons_are_no_flops),
		cmocka_unit_test(integers_count_apart),
		cmocka_unit_test(bytes_are_real_accesses),
		cmocka_unit_test(masks_make_an_upper_bound),
		cmocka_unit_test(what_cannot_be_counted_is_unseen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
	return puts("skipped: only x86-64 code is decoded") < 0;
}
#endif
