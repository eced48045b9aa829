// describe_words aarch64|riscv64: says what sear makes of each hexadecimal instruction on its
// input, as a line of numbers. The instruction lies at address 0.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/loops/isa.h"
#include "wire/aarch64_access.h"
#include "wire/riscv64_access.h"

static void print_registers(const struct data_flow *flow)
{
	register_set read = 0, written = 0;
	for (const struct step *step = flow->steps; step < flow->steps + flow->count; step++)
		for (const struct operand *at = step->operands;
		     at < step->operands + step->operand_count; at++) {
			register_set set =
				REGISTERS_FROM(at->base, 1) | REGISTERS_FROM(at->index, 1);
			read |= at->is_read || at->kind != OPERAND_REGISTER ? set : 0;
			written |= at->is_written && at->kind == OPERAND_REGISTER ? set : 0;
		}
	printf(" %u %lu %u %lu\n", (uint32_t)(read >> 64), (uint64_t)read,
	       (uint32_t)(written >> 64), (uint64_t)written);
}

int main(int argc, char **argv)
{
	bool is_arm = argc > 1 && strcmp(argv[1], "aarch64") == 0;
	const struct isa *isa = is_arm ? &isa_aarch64 : &isa_riscv64;
	for (char line[16]; fgets(line, sizeof(line), stdin);) {
		uint32_t word = strtoul(line, NULL, 16);
		struct data_flow flow;
		struct instruction_work work = isa->describe(cursor_over(&word, 4), 0, &flow);
		struct risc_access access =
			is_arm ? aarch64_access_of(word) : riscv64_access_of(word);
		struct scalable_lanes lanes =
			is_arm ? aarch64_lanes_of(word) : riscv64_lanes_of(word);
		printf("%d %d %ld %d %d %d %d %d %d %d %d", work.size, work.flow,
		       (int64_t)work.target, work.loaded, work.stored, work.operations,
		       work.counted_as, work.vector_bits, work.is_fused, work.width,
		       work.is_unseen);
		printf(" %d %d %d", lanes.source, lanes.width, lanes.is_masked ? lanes.mask : -1);
		printf(" %d %d %d %d %d %d %d %d %d %d", access.spread, access.base, access.index,
		       access.shift, access.extension, access.index_width, access.offset,
		       access.offset_counts_vectors, access.step, access.step_register);
		print_registers(&flow);
	}
}
