// Reads rules from the machine code of libraries that do have unwind data, and compares the two.
// Given a number N and some files, it compares every Nth instruction of those instead.
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <zstd.h>

#include "elf/unwind_entries.h"
#include "unit.h"
#include "unwind/inference.h"

struct comparison {
	struct binary *binary;
	struct rule_table *rules;
	struct inference *inference;
	size_t stride, seen;
	size_t asked, agreed, differed;
};

// 0 if the register is not saved.
static int saved_at(const struct rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved_registers[i] == number)
			return rule->saved_offsets[i];
	return 0;
}

// Unwind data may mention a save some instructions late, and keeps it after the register is popped.
// So a register counts only at calls, or if both rules give it a slot.
static bool rules_agree(const struct rule *read, const struct rule *given, bool after_call)
{
	for (unsigned number = 0; number < EFFECT_REGISTERS; number++) {
		int by_code = saved_at(read, number);
		int by_data = saved_at(given, number);
		if (by_code != by_data && !(read->lost_registers >> number & 1) &&
		    (after_call || (by_code && by_data)))
			return false;
	}
	return read->cfa_offset == given->cfa_offset;
}

static void compare_at(struct comparison *c, uint64_t address, bool after_call)
{
	struct rule given = *rule_table_find(c->rules, address - after_call);
	if (given.kind != RULE_FLAT || c->seen++ % c->stride)
		return;
	const struct rule *read = inference_find(c->inference, 0, address, after_call);
	c->asked++;
	// Rules by different registers cannot be compared without their values.
	if (read->kind == RULE_NONE || read->cfa_register != given.cfa_register)
		return;
	// The walk refuses such a rule, given that the true frame is aligned.
	if (read->needs_aligned_cfa && (read->cfa_offset - given.cfa_offset) % 16)
		return;
	if (rules_agree(read, &given, after_call)) {
		c->agreed++;
		return;
	}
	c->differed++;
	print_message("%s+0x%" PRIx64 "%s: the frame has %d bytes by the code, %d by the data\n",
		      c->binary->path, address, after_call ? " (a return address)" : "",
		      read->cfa_offset, given.cfa_offset);
}

// No thread ever stands in the padding after a jump or a return.
static bool may_be_padding(const uint8_t *code)
{
	while (*code == 0x66 || *code == 0x2e)
		code++;
	return *code == 0x90 || (code[0] == 0x0f && code[1] == 0x1f);
}

static void compare_function(void *context, uint64_t start, uint64_t size)
{
	struct comparison *c = context;
	struct effect effect;
	for (uint64_t address = start; address < start + size; address += effect.length) {
		struct cursor code = binary_code_at(c->binary, address);
		if (!c->binary->arch->decode_effect(code.at, cursor_left(&code), address, &effect))
			return;
		if (!may_be_padding(code.at))
			compare_at(c, address, false);
		if (effect.flow == EFFECT_CALL) {
			assert_true(
				inference_may_return_to(c->inference, 0, address + effect.length));
			compare_at(c, address + effect.length, true);
		}
	}
}

static struct comparison compare_file(const char *path, size_t stride)
{
	struct comparison c = { .stride = stride };
	assert_null(binary_open(path, &c.binary));
	c.rules = rule_table_new(c.binary);
	c.inference = inference_new(c.binary->arch, c.binary);
	unwind_entries_visit(c.binary, compare_function, &c);
	print_message("%s: of %zu places, %zu agree and %zu differ\n", path, c.asked, c.agreed,
		      c.differed);
	inference_free(c.inference);
	rule_table_free(c.rules);
	binary_free(c.binary);
	return c;
}

static void check_library_of(const void *inside)
{
	if (!arch_host() || !arch_host()->decode_effect)
		skip(); // sear reads only x86-64 code
	Dl_info library;
	assert_true(dladdr(inside, &library));
	struct comparison c = compare_file(library.dli_fname, 149);
	assert_true(c.asked > 1000 && c.agreed > c.asked * 0.8);
	// Hand-written unwind data has a few mistakes of its own.
	assert_true(c.differed <= c.asked / 500);
}

TEST(the_c_library)
{
	check_library_of(stdout);
}

TEST(zstd)
{
	check_library_of(ZSTD_versionString());
}

int main(int count, char **words)
{
	for (int i = 2; i < count; i++)
		compare_file(words[i], strtoul(words[1], NULL, 10));
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_c_library),
		cmocka_unit_test(zstd),
	};
	return count > 1 ? 0 : cmocka_run_group_tests(tests, NULL, NULL);
}
