#include "unwind/rules.h"

#include <dwarf.h>

#include "base/text.h"
#include "elf/dwarf.h"

// Entry code without unwind data, as in the dynamic loader and musl, ends within this many bytes.
enum { ENTRY_CODE_SIZE = 0x48 };

struct rule_table *rule_table_new(struct binary *binary)
{
	if (!binary->arch)
		return NULL;
	struct rule_table *table = NEW(struct rule_table);
	table->binary = binary;
	table->eh_frame = binary_open_eh_frame(binary);
	plt_find_sections(binary, &table->plt);
	table->has_go = go_table_open(binary, &table->go);
	return table;
}

void rule_table_free(struct rule_table *table)
{
	if (!table)
		return;
	array_for_each (rule, &table->rules)
		if (rule->kind == RULE_GENERAL)
			free(rule->frame);
	dwarf_cfi_end(table->eh_frame);
	map_release(&table->by_address);
	free(table->rules.items);
	free(table->plt.items);
	free(table);
}

// The result is the caller's to free, or NULL.
static Dwarf_Frame *find_frame(struct rule_table *table, uint64_t address)
{
	Dwarf_Frame *frame = NULL;
	if (table->eh_frame && dwarf_cfi_addrframe(table->eh_frame, address, &frame) == 0)
		return frame;
	struct binary *holder = binary_with_dwarf_section(table->binary, "frame");
	Dwarf_CFI *debug_frame = holder ? dwarf_getcfi(binary_dwarf(holder)) : NULL;
	return debug_frame && dwarf_cfi_addrframe(debug_frame, address, &frame) == 0 ? frame : NULL;
}

enum saving { SAVED_NOWHERE, SAVED_IN_PLACE, SAVED_AT_OFFSET, SAVED_OTHERWISE };

static enum saving how_saved(Dwarf_Frame *frame, int number, int16_t *offset)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
		return SAVED_OTHERWISE;
	if (count == 0)
		return ops ? SAVED_NOWHERE : SAVED_IN_PLACE;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return SAVED_OTHERWISE;
	*offset = (int16_t)ops[1].number;
	return (uint64_t)*offset == ops[1].number ? SAVED_AT_OFFSET : SAVED_OTHERWISE;
}

static bool flatten(const struct arch *arch, Dwarf_Frame *frame, struct rule *rule)
{
	Dwarf_Op *cfa;
	size_t count;
	if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
	    cfa->number >= arch->register_count || (uint64_t)(int32_t)cfa->number2 != cfa->number2)
		return false;
	rule->cfa_register = cfa->number;
	rule->cfa_offset = (int32_t)cfa->number2;
	for (int number = 0; number < arch->register_count; number++) {
		if (!(arch->callee_saved >> number & 1))
			continue;
		int16_t offset;
		enum saving saving = how_saved(frame, number, &offset);
		if (saving == SAVED_OTHERWISE ||
		    (saving == SAVED_AT_OFFSET && rule->saved_count == RULE_MAX_SAVED))
			return false;
		if (saving == SAVED_AT_OFFSET) {
			rule->saved_registers[rule->saved_count] = number;
			rule->saved_offsets[rule->saved_count++] = offset;
		}
	}
	return true;
}

// Code that switches stacks, as longjmp does, gives the stack pointer a rule of its own.
static bool sp_is_cfa(const struct arch *arch, Dwarf_Frame *frame)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
	return dwarf_frame_register(frame, arch->dwarf_sp, room, &ops, &count) == 0 &&
	       (count == 0 || (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
			       ops[1].atom == DW_OP_stack_value));
}

// Owns `frame`.
static struct rule rule_from_frame(const struct arch *arch, Dwarf_Frame *frame)
{
	struct rule rule = { .kind = RULE_GENERAL };
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame);
	int16_t return_offset = 0;
	enum saving saving = how_saved(frame, return_register, &return_offset);
	rule.return_offset = return_offset;
	// RISC-V's shared prologues return through another register than the usual one, and libdw
	// takes that register for undefined.
	if (saving == SAVED_NOWHERE && arch->dwarf_link && return_register != arch->dwarf_link)
		saving = SAVED_IN_PLACE;
	if (saving == SAVED_IN_PLACE && arch->dwarf_link && return_register < arch->register_count)
		rule.return_register = return_register;
	if (saving == SAVED_NOWHERE)
		rule.kind = RULE_ROOT;
	else if ((saving == SAVED_AT_OFFSET || rule.return_register) && sp_is_cfa(arch, frame) &&
		 flatten(arch, frame, &rule))
		rule.kind = RULE_FLAT;
	if (rule.kind == RULE_GENERAL)
		rule.frame = frame;
	else
		free(frame);
	return rule;
}

static bool is_bare_entry_code(struct rule_table *table, uint64_t address)
{
	if (!table->binary->is_executable || address - table->binary->entry >= ENTRY_CODE_SIZE)
		return false;
	AUTO_FREE Dwarf_Frame *at_entry = find_frame(table, table->binary->entry);
	return !at_entry;
}

static bool is_signal_return(const struct binary *binary, uint64_t address)
{
	struct cursor code = binary_code_at(binary, address);
	return cursor_u64(&code) == binary->arch->signal_return_code;
}

// Whether the address is in the signal trampoline: at one of its two instructions, or one byte
// before it, which is where a handler's return address is looked up.
static bool is_at_signal_return(const struct binary *binary, uint64_t address)
{
	return is_signal_return(binary, address + 1) || is_signal_return(binary, address) ||
	       is_signal_return(binary, address - binary->arch->signal_return_second);
}

static bool is_thread_base(const struct binary *binary, uint64_t address)
{
	const char *expected = binary->arch->thread_base_code;
	if (!expected)
		return false;
	struct cursor code = binary_code_at(binary, address + 1 - strlen(expected));
	const void *found = cursor_bytes(&code, strlen(expected));
	return found && !memcmp(found, expected, strlen(expected));
}

// Go's .debug_frame has the same sizes, but does not mark first frames or changes of stack.
static struct rule go_rule(const struct rule_table *table, const struct go_function *function,
			   uint64_t address)
{
	const struct arch *arch = table->binary->arch;
	// mcall() leaves its goroutine for good, and starts the scheduler at the top of a stack.
	if (function->is_first_frame || text_equal(function->name, "runtime.mcall"))
		return (struct rule){ .kind = RULE_ROOT };
	// A signal handler makes it look as if the interrupted code had called these. Where calls
	// use a link register, it adds a frame of its own for that.
	bool is_injected = text_equal(function->name, "runtime.asyncPreempt") ||
			   text_starts_with(function->name, "runtime.sigpanic");
	int32_t size = go_frame_size(&table->go, function, address);
	if (function->switches_stacks || size < 0 || size > INT32_MAX / 2 ||
	    (is_injected && arch->dwarf_link))
		return (struct rule){ .kind = RULE_STACK_SWITCH };
	struct rule rule = { RULE_FLAT, is_injected, arch->dwarf_sp, .cfa_offset = size };
	if (!arch->dwarf_link) {
		rule.cfa_offset += (int32_t)sizeof(uint64_t);
		rule.return_offset = -(int32_t)sizeof(uint64_t);
	} else if (size) {
		// The link register is saved at the bottom of the frame.
		rule.return_offset = -size;
	} else {
		rule.return_register = arch->dwarf_link;
	}
	return rule;
}

static struct rule make_rule(struct rule_table *table, uint64_t address)
{
	const struct arch *arch = table->binary->arch;
	struct plt_stub stub;
	if (plt_stub_at(table->binary, &table->plt, address, &stub))
		return (struct rule){
			.kind = RULE_FLAT,
			.cfa_register = arch->dwarf_sp,
			.cfa_offset = (int32_t)arch->plt_frame_size(stub.code, stub.size,
								    address - stub.address),
			.return_register = arch->dwarf_link,
			.return_offset = -(int16_t)sizeof(uint64_t),
		};
	if (is_at_signal_return(table->binary, address))
		return (struct rule){ .kind = RULE_SIGNAL_RETURN, .is_signal_frame = true };
	struct go_function function;
	if (table->has_go && go_function_at(&table->go, address, &function))
		return go_rule(table, &function, address);
	Dwarf_Frame *frame = find_frame(table, address);
	if (frame)
		return rule_from_frame(arch, frame);
	// The code that a makecontext() function returns to made no call, like a signal trampoline.
	// So it begins one byte after the address that is looked up.
	struct cursor after = binary_code_at(table->binary, address + 1);
	if (arch->is_context_base && arch->is_context_base(after.at, cursor_left(&after)))
		return (struct rule){ .kind = RULE_ROOT, .is_signal_frame = true };
	bool is_root = is_bare_entry_code(table, address) || is_thread_base(table->binary, address);
	return (struct rule){ .kind = is_root ? RULE_ROOT : RULE_NONE };
}

const struct rule *rule_table_find(struct rule_table *table, uint64_t address)
{
	uint32_t *index = map_slot(&table->by_address, address);
	if (!*index)
		*index = array_push(&table->rules, make_rule(table, address)) + 1;
	return &table->rules.items[*index - 1];
}
