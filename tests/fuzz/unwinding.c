// Targets for what stands in for unwind data: Go's table of functions, and machine code itself.
#include "elf/go_table.h"
#include "fuzz.h"
#include "unwind/frame_layout.h"

// The input serves as every part of the table at once.
void fuzz_go_table(const uint8_t *data, size_t size)
{
	struct cursor all = cursor_over(data, size);
	struct go_table table = { size % 2, 1, 1, 0x1000, all, all, all, all, all, all };
	for (uint64_t address = table.text; address < table.text + 128; address += 7) {
		struct go_function function;
		if (!go_function_at(&table, address, &function))
			continue;
		REQUIRE(address - function.start < function.size && strlen(function.name) < size);
		go_frame_size(&table, &function, address);
		struct go_position position = go_position_at(&table, &function, address);
		REQUIRE(!position.inlined_name || position.call - function.start < function.size);
	}
}

static const struct function_starts *given_starts(void *context)
{
	return context;
}

void fuzz_code(const uint8_t *data, size_t size)
{
	uint64_t start = 0x1000;
	struct function_starts starts = { { &start, 1 }, size % 2 };
	struct layout_query query = {
		&arch_x86_64, { start, data, size }, .find_starts = given_starts, &starts
	};
	for (size_t at = 0; query.arch->decode_effect && at <= MIN(size, 24); at++) {
		query.address = start + at;
		query.after_call = query.arch->ends_with_call(data, at);
		struct rule rule = frame_layout_find(&query);
		REQUIRE(rule.kind == RULE_NONE ||
			(rule.kind == RULE_FLAT && rule.saved_count <= RULE_MAX_SAVED &&
			 rule.cfa_register < EFFECT_REGISTERS));
	}
}
