// A push or an append copies for two reasons: because the value is shared, which may be a fault of
// the program, or because it has to grow, which is none. Both end in the same functions, so only
// the place of the call tells them apart. Each begins by comparing the reference count with 1, and
// the code that cannot be reached if the two are equal is that for a shared value.
#include "symbols/lean_copies.h"

#include <fnmatch.h>

#include "base/text.h"
#include "demangle/lean.h"
#include "symbols/disassembly.h"

enum { MAX_FUNCTION_SIZE = 4096, IF_EXCLUSIVE = 1, IF_SHARED = 2 };

struct step {
	uint64_t address, target; // the second is 0 unless it jumps
	bool falls_through;
	uint8_t reached;
};

struct flow {
	ARRAY(struct step) steps;
	bool has_compared, is_unknown;
	size_t branch; // the index of the jump on the reference count, or 0
	bool jumps_if_shared;
};

static const char *copy_made_by(const char *symbol)
{
	if (!symbol || !text_starts_with(symbol, "lean_"))
		return NULL;
	if (text_equal(symbol, "lean_string_append") || text_equal(symbol, "lean_string_push"))
		return SHARED_STRING_COPY;
	return lean_grows_array(symbol) ? SHARED_ARRAY_COPY : NULL;
}

static void add_step(void *context, uint64_t address, const char *text)
{
	struct flow *flow = context;
	const char *target = text[0] == 'j' ? strstr(text, " 0x") : NULL;
	bool is_last = text_starts_with(text, "jmp") || text_starts_with(text, "ret");
	size_t index = array_push(
		&flow->steps,
		(struct step){ address, target ? strtoull(target, NULL, 16) : 0, !is_last });
	if (flow->branch)
		return;
	if (!flow->has_compared) {
		flow->has_compared = fnmatch("cmp dword ptr [[]r??], 0x01", text, 0) == 0;
	} else if (text_starts_with(text, "jz ") || text_starts_with(text, "jnz ")) {
		flow->branch = index;
		flow->jumps_if_shared = text[1] == 'n';
	} else if (!text_starts_with(text, "mov") && !text_starts_with(text, "lea ") &&
		   !text_starts_with(text, "push ")) {
		// The flags may no longer be those of the comparison.
		flow->is_unknown = true;
	}
}

// The step that holds an address, or the count of steps if it lies before the function.
static size_t step_at(const struct flow *flow, uint64_t address)
{
	size_t index = flow->steps.count;
	while (index && flow->steps.items[index - 1].address > address)
		index--;
	return index ? index - 1 : flow->steps.count;
}

static void reach(struct flow *flow, uint64_t address, uint8_t mark)
{
	size_t index = step_at(flow, address);
	if (index == flow->steps.count || flow->steps.items[index].address != address)
		return;
	for (; index < flow->steps.count && !(flow->steps.items[index].reached & mark); index++) {
		struct step *step = &flow->steps.items[index];
		step->reached |= mark;
		reach(flow, step->target, mark);
		if (!step->falls_through)
			break;
	}
}

static void mark(struct lookups *lookups, struct lookup *lookup, const char *name)
{
	array_extend(&lookups->scopes, 1);
	uint32_t holder =
		lookup->scope
			?: array_push(&lookups->scopes, (struct scope){ .symbol = lookup->symbol });
	lookup->scope = array_push(&lookups->scopes,
				   (struct scope){ holder, name, .call_file = lookup->file,
						   .call_line = lookup->line });
}

static void mark_function(const struct binary *binary, struct lookups *lookups, uint64_t start,
			  uint64_t size, const char *name)
{
	AUTO_ARRAY struct flow flow = { 0 };
	error_free(disassemble(binary, start, size, add_step, &flow));
	if (!flow.branch || flow.is_unknown || flow.branch + 1 == flow.steps.count)
		return;
	const struct step *branch = &flow.steps.items[flow.branch];
	reach(&flow, branch->target, flow.jumps_if_shared ? IF_SHARED : IF_EXCLUSIVE);
	reach(&flow, branch[1].address, flow.jumps_if_shared ? IF_EXCLUSIVE : IF_SHARED);
	for (size_t i = 1; i < flow.steps.count; i++)
		if ((flow.steps.items[i].reached == IF_SHARED) !=
		    (flow.steps.items[i - 1].reached == IF_SHARED))
			lookups_cut(lookups, flow.steps.items[i].address);
	struct lookup_range range = lookups_within(lookups, start, size);
	array_for_each (lookup, &range)
		if (flow.steps.items[step_at(&flow, lookup->address)].reached == IF_SHARED)
			mark(lookups, lookup, name);
}

void find_lean_copies(const struct binary *binary, struct lookups *lookups)
{
	uint64_t done = 0;
	for (size_t i = 0; binary->arch == &arch_x86_64 && i < lookups->count; i++) {
		const struct lookup *lookup = &lookups->items[i];
		const char *name = copy_made_by(lookup->symbol);
		if (name && lookup->start != done && lookup->size <= MAX_FUNCTION_SIZE)
			mark_function(binary, lookups, done = lookup->start, lookup->size, name);
	}
}
