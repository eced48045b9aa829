// A path to a return that passes no call is proof: the CPU would pop exactly those words. Any other
// path may run past a call that never returns, into unrelated code, and a start may be a false one.
// So those count only if the two agree, or if one stands alone and either begins at a symbol or
// keeps the ABI's alignment.
#include "unwind/frame_layout.h"

enum { WORD = 8, MAX_STARTS = 4, MAX_FUNCTION_SIZE = 64 << 10, MAX_RETURNS = 4 };

static const struct rule no_rule = { .kind = RULE_NONE };

static bool is_callee_saved(const struct arch *arch, unsigned number)
{
	return arch->callee_saved >> number & 1;
}

static bool is_initial(struct path_value value, unsigned number)
{
	return path_values_equal(value, (struct path_value){ VALUE_REGISTER, number });
}

static bool is_based_on(struct path_value value, unsigned number)
{
	return value.kind == VALUE_REGISTER && value.base == number;
}

static struct rule flat_rule(uint8_t cfa_register, int64_t cfa_offset)
{
	if (cfa_offset != (int32_t)cfa_offset)
		return no_rule;
	return (struct rule){ .kind = RULE_FLAT,
			      .cfa_register = cfa_register,
			      .cfa_offset = (int32_t)cfa_offset,
			      .return_offset = -WORD };
}

// No copy of the stack holds a slot below the stack pointer.
static void add_saved(const struct arch *arch, struct rule *rule, unsigned number, int64_t offset)
{
	bool is_below = rule->cfa_register == arch->dwarf_sp && offset < -(int64_t)rule->cfa_offset;
	if (is_below || offset != (int16_t)offset) {
		rule->lost_registers |= 1U << number;
		return;
	}
	rule->saved_registers[rule->saved_count] = number;
	rule->saved_offsets[rule->saved_count++] = (int16_t)offset;
}

// Whether every call on the path had an aligned stack, if the CFA is aligned.
static bool calls_are_aligned(const struct path *path, int64_t cfa_offset)
{
	return !(path->call_alignments & ~(1U << (uint64_t)cfa_offset % 16));
}

// The rule for the start of a path that has reached a return.
static struct rule rule_from_return(const struct arch *arch, const struct path *path)
{
	struct path_value slot = path_load(path, path->registers[arch->dwarf_sp]);
	bool by_sp = slot.base == arch->dwarf_sp;
	if (slot.kind != VALUE_MEMORY || slot.offset < 0 ||
	    !(by_sp || is_callee_saved(arch, slot.base)))
		return no_rule;
	struct rule rule = flat_rule(slot.base, (int64_t)slot.offset + WORD);
	for (unsigned number = 0; number < EFFECT_REGISTERS; number++) {
		struct path_value value = path->registers[number];
		if (!is_callee_saved(arch, number) || is_initial(value, number))
			continue;
		if (value.kind == VALUE_MEMORY && value.base == slot.base)
			add_saved(arch, &rule, number, (int64_t)value.offset - rule.cfa_offset);
		else
			rule.lost_registers |= 1U << number;
	}
	return rule;
}

struct returns {
	struct rule proven;
	size_t count;
	struct {
		struct rule rule;
		uint64_t address;
		bool is_aligned;
	} others[MAX_RETURNS];
};

static void find_returns(const struct layout_query *query, struct returns *out)
{
	AUTO(code_paths_release) struct code_paths paths;
	code_paths_start(&paths, query->arch, query->code, query->address, query->after_call);
	*out = (struct returns){ no_rule };
	while (out->count < MAX_RETURNS && code_paths_next(&paths)) {
		if (paths.effect.flow != EFFECT_RETURN)
			continue;
		struct rule rule = rule_from_return(query->arch, &paths.path);
		bool by_sp = rule.cfa_register == query->arch->dwarf_sp;
		if (rule.kind == RULE_NONE || (by_sp && paths.sp_varies))
			continue;
		if (!paths.path.passed_call) {
			out->proven = rule;
			return;
		}
		out->others[out->count].rule = rule;
		out->others[out->count].address = paths.path.address;
		out->others[out->count++].is_aligned =
			!by_sp || calls_are_aligned(&paths.path, rule.cfa_offset);
	}
}

// Where a path from the function's start has saved a register. NULL if it has not.
static const struct path_store *find_save(const struct arch *arch, const struct path *path,
					  unsigned number)
{
	for (const struct path_store *store = path->stores;
	     store < path->stores + path->store_count; store++)
		if (is_based_on(store->address, arch->dwarf_sp) && is_initial(store->value, number))
			return store;
	return NULL;
}

// The rule for the end of a path from the function's start.
static struct rule rule_from_start(const struct arch *arch, const struct path *path, bool sp_varies)
{
	struct path_value sp = path->registers[arch->dwarf_sp];
	struct path_value fp = path->registers[arch->dwarf_fp];
	const struct path_store *saved_fp = find_save(arch, path, arch->dwarf_fp);
	bool knows_sp = !sp_varies && is_based_on(sp, arch->dwarf_sp);
	struct rule rule = no_rule;
	if (saved_fp && path_values_equal(saved_fp->address, fp))
		rule = flat_rule(arch->dwarf_fp, WORD - (int64_t)fp.offset);
	else if (knows_sp)
		rule = flat_rule(arch->dwarf_sp, WORD - (int64_t)sp.offset);
	for (unsigned number = 0; number < EFFECT_REGISTERS; number++) {
		if (!is_callee_saved(arch, number))
			continue;
		const struct path_store *save = find_save(arch, path, number);
		bool is_intact = is_initial(path->registers[number], number);
		bool is_popped = save && knows_sp && save->address.offset < sp.offset;
		if (save && !(is_popped && is_intact))
			add_saved(arch, &rule, number, (int64_t)save->address.offset - WORD);
		else if (!is_intact)
			rule.lost_registers |= 1U << number;
	}
	return rule;
}

// A function pops nothing that it has not pushed, and returns by the address that it was given.
static bool behaves_like_function(const struct code_paths *paths)
{
	struct path_value sp = paths->path.registers[paths->arch->dwarf_sp];
	if (!is_based_on(sp, paths->arch->dwarf_sp))
		return sp.kind != VALUE_REGISTER;
	return sp.offset <= 0 &&
	       (paths->effect.flow != EFFECT_RETURN || paths->path.passed_call || !sp.offset);
}

static struct rule follow_from(const struct layout_query *query, uint64_t start, struct path *out)
{
	AUTO(code_paths_release) struct code_paths paths;
	code_paths_start(&paths, query->arch, query->code, start, false);
	while (code_paths_next(&paths) && behaves_like_function(&paths)) {
		// Other paths to a return address need not pass its call.
		if (query->after_call
			    ? paths.effect.flow == EFFECT_CALL &&
				      paths.path.address + paths.effect.length == query->address
			    : paths.path.address == query->address) {
			*out = paths.path;
			return rule_from_start(query->arch, out, paths.sp_varies);
		}
	}
	return no_rule;
}

static struct rule follow_from_start(const struct layout_query *query,
				     const struct function_starts *starts, struct path *out)
{
	uint64_t start = query->address + !query->after_call;
	for (size_t i = 0; i < (starts->are_symbols ? 1 : MAX_STARTS); i++) {
		start = function_start_below(starts, start);
		if (!start || query->address - start > MAX_FUNCTION_SIZE)
			break;
		struct rule rule = follow_from(query, start, out);
		if (rule.kind != RULE_NONE)
			return rule;
	}
	return no_rule;
}

// Whether the rule finds the return address that the path's function was entered with.
static bool agrees(const struct arch *arch, const struct rule *rule, const struct path *from_start)
{
	struct path_value base = from_start->registers[rule->cfa_register];
	return is_based_on(base, arch->dwarf_sp) && (int64_t)base.offset + rule->cfa_offset == WORD;
}

// The cold parts of all functions lie together. A path that runs from one into the next ends at the
// return of another function, with calls that are as well aligned as its own.
static bool is_in_same_function(const struct layout_query *query,
				const struct function_starts *starts, uint64_t address)
{
	return function_start_below(starts, address + 1) ==
	       function_start_below(starts, query->address + !query->after_call);
}

struct rule frame_layout_find(const struct layout_query *query)
{
	static const struct function_starts no_starts;
	struct returns returns;
	find_returns(query, &returns);
	if (returns.proven.kind != RULE_NONE)
		return returns.proven;

	const struct function_starts *starts =
		query->find_starts ? query->find_starts(query->context) : &no_starts;
	struct path path;
	struct rule by_start = follow_from_start(query, starts, &path);
	// GCC leaves the stack unaligned to call a local function that does not care, and V8 never
	// aligns it. But so does a path from a false start.
	bool is_start_sure = starts->are_symbols || by_start.cfa_register == query->arch->dwarf_fp;
	const struct rule *by_return = NULL;
	bool returns_differ = false;
	for (size_t i = 0; i < returns.count; i++) {
		const struct rule *rule = &returns.others[i].rule;
		if (by_start.kind != RULE_NONE && agrees(query->arch, rule, &path)) {
			by_start.needs_aligned_cfa =
				!is_start_sure && !returns.others[i].is_aligned;
			return by_start;
		}
		if (!returns.others[i].is_aligned ||
		    !is_in_same_function(query, starts, returns.others[i].address))
			continue;
		returns_differ |= by_return && (by_return->cfa_register != rule->cfa_register ||
						by_return->cfa_offset != rule->cfa_offset);
		by_return = by_return ?: rule;
	}
	if (by_return)
		return returns_differ || by_start.kind != RULE_NONE ? no_rule : *by_return;
	if (by_start.kind == RULE_NONE || !(is_start_sure || calls_are_aligned(&path, WORD)))
		return no_rule;
	by_start.needs_aligned_cfa = !is_start_sure;
	return by_start;
}
