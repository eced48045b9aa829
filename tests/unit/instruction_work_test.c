// What single instructions count for, also those that this CPU cannot run. The assembler encodes
// them, and the expected values are from the makers' manuals.
#include <stdio.h>

#include "collect/loops/isa.h"
#include "unit.h"

#ifdef __x86_64__
#include "wire/masks.h"

#define CODE(text)                                                                       \
	({                                                                               \
		const uint8_t *code;                                                     \
		__asm__(".pushsection .text.cases\n1: " text "\n.zero 15\n.popsection\n" \
			"lea 1b(%%rip), %0"                                              \
			: "=r"(code));                                                   \
		code;                                                                    \
	})
// Compares every count for one run of an instruction, in which this many lanes are off.
#define EXPECT_WITHOUT(lanes, text, ...) \
	expect(text, CODE(text), lanes, (uint64_t[LOOP_COUNT_KINDS]){ __VA_ARGS__ })
// A `rep` makes 7 iterations.
#define EXPECT(text, ...) EXPECT_WITHOUT(7, text, __VA_ARGS__)
#define LOADS(bytes) [LOOP_BYTES_LOADED] = (bytes)
#define STORES(bytes) [LOOP_BYTES_STORED] = (bytes)
#define DOUBLES(flops, bits) \
	[LOOP_VECTOR_DOUBLE] = (flops), [LOOP_VECTOR_BITS] = (uint64_t)(flops) * (bits)
#define SINGLES(flops, bits) \
	[LOOP_VECTOR_SINGLE] = (flops), [LOOP_VECTOR_BITS] = (uint64_t)(flops) * (bits)
#define GATHERS(bytes) [LOOP_GATHERED_BYTES] = (bytes)
#define MASKS(bytes) [LOOP_MASKED_BYTES] = (bytes)

static void expect(const char *text, const uint8_t *code, uint64_t iterations,
		   const uint64_t each_run[LOOP_COUNT_KINDS])
{
	uint64_t counts[LOOP_COUNT_KINDS] = { 0 };
	struct instruction_work work = isa_x86_64.describe(cursor_over(code, 15), 0, NULL);
	instruction_work_add(&work, 10, 0, 10 * iterations, counts);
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

TEST(lanes_that_are_off_do_not_count)
{
	EXPECT_WITHOUT(1, "vmaskmovpd %%ymm0, %%ymm1, (%%rax)", STORES(24), MASKS(24));
	EXPECT_WITHOUT(1, "vpmaskmovd (%%rax), %%xmm1, %%xmm0", LOADS(12), MASKS(12));
	EXPECT_WITHOUT(1, "vblendvps %%ymm2, (%%rax), %%ymm1, %%ymm0", LOADS(32));
	EXPECT_WITHOUT(3, "vmulpd (%%rax), %%zmm1, %%zmm0%{%%k1%}",
		       DOUBLES(5, 512), [LOOP_MASKED_FLOPS] = 5, LOADS(40), MASKS(40));
	EXPECT_WITHOUT(3, "vaddps (%%rax)%{1to16%}, %%zmm1, %%zmm0%{%%k1%}",
		       SINGLES(13, 512), [LOOP_MASKED_FLOPS] = 13, LOADS(4));
	EXPECT_WITHOUT(1, "vaddsd %%xmm2, %%xmm1, %%xmm0%{%%k1%}", 0);
	EXPECT_WITHOUT(1, "vmovsd %%xmm0, (%%rax)%{%%k1%}", 0);
	EXPECT_WITHOUT(1, "vmovupd %%zmm0, (%%rax)%{%%k1%}", STORES(56), MASKS(56));
	EXPECT_WITHOUT(1, "vmovaps (%%rax), %%ymm0%{%%k1%}%{z%}", LOADS(28), MASKS(28));
	EXPECT_WITHOUT(9, "vmovdqu8 (%%rax), %%zmm0%{%%k1%}%{z%}", LOADS(55), MASKS(55));
	EXPECT_WITHOUT(1, "vmovdqu64 %%zmm0, (%%rax)%{%%k1%}", STORES(56), MASKS(56));
	EXPECT_WITHOUT(1, "vcvtps2pd (%%rax), %%zmm0%{%%k1%}", LOADS(28), MASKS(28));
	EXPECT_WITHOUT(1, "vcompresspd %%zmm0, (%%rax)%{%%k1%}", STORES(56), MASKS(56));
	EXPECT_WITHOUT(5, "vpmovqw %%zmm0, (%%rax)%{%%k1%}", STORES(6), MASKS(6));
	EXPECT_WITHOUT(13, "vpmovusdb %%zmm0, (%%rax)%{%%k1%}", STORES(3), MASKS(3));
	EXPECT_WITHOUT(2, "vextractf64x4 $1, %%zmm0, (%%rax)%{%%k1%}", STORES(16), MASKS(16));
	EXPECT_WITHOUT(1, "vpermpd (%%rax), %%zmm1, %%zmm0%{%%k1%}", LOADS(64));
	EXPECT_WITHOUT(1, "vbroadcastsd (%%rax), %%zmm0%{%%k1%}", LOADS(8));
	EXPECT_WITHOUT(1, "vgatherdpd %%ymm2, (%%rax, %%xmm1, 8), %%ymm0", LOADS(24), GATHERS(24));
	EXPECT_WITHOUT(1, "vgatherdpd %%xmm2, (%%rax, %%xmm1, 8), %%xmm0", LOADS(8), GATHERS(8));
	EXPECT_WITHOUT(1, "vgatherqps %%xmm2, (%%rax, %%xmm1, 4), %%xmm0", LOADS(4), GATHERS(4));
	EXPECT_WITHOUT(1, "vpgatherqd (%%rax, %%zmm1, 4), %%ymm0%{%%k1%}", LOADS(28), GATHERS(28));
	EXPECT_WITHOUT(1, "vscatterdps %%zmm0, (%%rax, %%zmm1, 4)%{%%k1%}", STORES(60),
		       GATHERS(60));
	EXPECT("maskmovdqu %%xmm1, %%xmm0", STORES(16), MASKS(16), [LOOP_UNREAD_MASKS] = 1);
}

static void expect_reader(const uint8_t *masked, int lanes, const uint8_t *reader)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderDecodeFull(&decoder, masked, 15, &instruction, operands);
	struct mask mask = mask_of(&instruction, operands);
	uint8_t written[MASK_READER_SIZE];
	mask_write_reader(mask, written);
	assert_int_equal(mask.lanes, lanes);
	assert_memory_equal(written, reader, sizeof(written));
}

#define EXPECT_READER(masked, lanes, reader) \
	expect_reader(CODE(masked), lanes, CODE("%{vex3%} " reader))

TEST(the_translator_reads_the_right_mask)
{
	EXPECT_READER("vmaskmovpd %%ymm0, %%ymm9, (%%rax)", 4, "vmovmskpd %%ymm9, %%ecx");
	EXPECT_READER("vblendvps %%xmm3, %%xmm2, %%xmm1, %%xmm0", 4, "vmovmskps %%xmm3, %%ecx");
	EXPECT_READER("vmovupd %%zmm0, (%%rax)%{%%k7%}", 8, "kmovw %%k7, %%ecx");
	EXPECT_READER("vcmpltps %%zmm1, %%zmm0, %%k1%{%%k2%}", 16, "kmovw %%k2, %%ecx");
	EXPECT_READER("vmovdqu8 (%%rax), %%ymm16%{%%k3%}", 32, "kmovd %%k3, %%ecx");
	EXPECT_READER("vpaddb %%zmm2, %%zmm1, %%zmm0%{%%k1%}", 64, "kmovq %%k1, %%rcx");
}

#define EXPECT_USE(text, whole, if_on, if_off)                                             \
	({                                                                                 \
		struct vector_use use =                                                    \
			isa_x86_64.describe(cursor_over(CODE(text), 15), 0, NULL).vectors; \
		assert_int_equal(use.read_whole, whole);                                   \
		assert_int_equal(use.read_if_on, if_on);                                   \
		assert_int_equal(use.read_if_off, if_off);                                 \
	})

TEST(masks_tell_which_lanes_of_a_vector_are_used)
{
	EXPECT_USE("vmovupd %%zmm17, (%%rax)%{%%k1%}", 0, 1 << 17, 0);
	EXPECT_USE("vaddpd %%zmm2, %%zmm1, %%zmm0%{%%k1%}", 0, 6, 1);
	EXPECT_USE("vaddpd %%zmm0, %%zmm1, %%zmm0%{%%k1%}", 0, 3, 1);
	EXPECT_USE("vfmadd213pd %%zmm2, %%zmm1, %%zmm0%{%%k1%}", 1, 6, 0);
	EXPECT_USE("vcompresspd %%zmm1, %%zmm0%{%%k1%}", 1, 2, 0);
	EXPECT_USE("vfmadd213pd %%zmm2, %%zmm1, %%zmm0%{%%k1%}%{z%}", 0, 7, 0);
	EXPECT_USE("vblendmpd %%zmm2, %%zmm1, %%zmm0%{%%k1%}", 0, 4, 2);
	EXPECT_USE("vscatterqpd %%zmm0, (%%rax, %%zmm1, 8)%{%%k1%}", 2, 1, 0);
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
		cmocka_unit_test(lanes_that_are_off_do_not_count),
		cmocka_unit_test(the_translator_reads_the_right_mask),
		cmocka_unit_test(masks_tell_which_lanes_of_a_vector_are_used),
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
