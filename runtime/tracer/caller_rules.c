#include "caller_rules.h"

#include "ring.h"

enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_RETURN = 16, COLUMNS = 18, WORD = sizeof(uintptr_t) };
enum { UNSAVED, SAVED_AT_OFFSET };

uint64_t recent_rules[RECENT_RULES];

// libgcc keeps this layout for old programs, but has no header for it.
struct frame_state {
	void *cfa, *eh_ptr;
	long cfa_offset, args_size;
	long offsets[COLUMNS];
	unsigned short cfa_register, return_column;
	char saved[COLUMNS];
};

// NOLINTBEGIN: libgcc's names
struct frame_state *__frame_state_for(void *address, struct frame_state *state);
const void *_Unwind_Find_FDE(void *address, void *bases[3]);
// NOLINTEND

void call_keeping_vectors(void (*function)(void *), void *argument)
{
	struct {
		_Alignas(16) char bytes[512];
	} saved;
	__asm__ volatile("fxsave64 %0" : "=m"(saved) : : "memory");
	function(argument);
	__asm__ volatile("fxrstor64 %0" : : "m"(saved) : "memory");
}

struct search {
	uintptr_t address;
	union trace_rule rule;
};

// Finds the rule of an ordinary frame in .eh_frame, which is many times faster than asking sear.
static void read_rule(void *argument)
{
	struct search *search = argument;
	struct frame_state state;
	void *bases[3];
	if (!_Unwind_Find_FDE((void *)search->address, bases) ||
	    !__frame_state_for((void *)search->address, &state) ||
	    state.return_column != DWARF_RETURN || state.saved[DWARF_RETURN] != SAVED_AT_OFFSET ||
	    state.offsets[DWARF_RETURN] != -WORD || state.saved[DWARF_SP] != UNSAVED ||
	    state.saved[DWARF_FP] > SAVED_AT_OFFSET ||
	    (state.cfa_register != DWARF_SP && state.cfa_register != DWARF_FP))
		return;
	long fp_offset = state.saved[DWARF_FP] == UNSAVED ? 0 : state.offsets[DWARF_FP];
	union trace_rule rule = { { state.cfa_register == DWARF_SP ? TRACE_RULE_FROM_SP
								   : TRACE_RULE_FROM_FP,
				    -fp_offset / WORD, state.cfa_offset / WORD } };
	if (rule.fp_words * WORD == -fp_offset && rule.cfa_words * WORD == state.cfa_offset)
		search->rule = rule;
}

union trace_rule caller_rule_find(uintptr_t address)
{
	struct object *object = objects_find_anew(address);
	if (!object)
		return (union trace_rule){ .kind = TRACE_RULE_NONE };
	uint32_t *rule = object_entry(object, CALLER_RULES, address);
	if (rule && !*rule) {
		struct search search = { address };
		call_keeping_vectors(read_rule, &search);
		*rule = search.rule.bits;
	}
	if (rule && !*rule) {
		uint64_t start = trace_ticks();
		*rule = ring_ask(TRACE_ASK_CALLER, address);
		ADD(&control->waited_ticks, trace_ticks() - start);
	}
	uint32_t bits = rule ? *rule : 0;
	if (!(address >> RECENT_RULE_BITS >> 32))
		STORE(&recent_rules[address % RECENT_RULES],
		      address >> RECENT_RULE_BITS << 32 | bits);
	return (union trace_rule){ .bits = bits };
}

void caller_rules_forget(void)
{
	for (size_t i = 0; i < RECENT_RULES; i++)
		if (LOAD(&recent_rules[i]))
			STORE(&recent_rules[i], 0);
}
