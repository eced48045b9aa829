#include "analysis/kinds/language_notes.h"

#include "analysis/profile/summary.h"
#include "base/text.h"

// Each is known by a function that calls all its work, and that outlasts stripping.
static const struct {
	const char *function, *language, *remedy;
} interpreters[] = {
	{ "_PyEval_EvalFrameDefault", "Python", "record Python 3.12 or later with -X perf" },
	{ "Builtins_JSEntry", "JavaScript",
	  "record node with --perf-basic-prof --interpreted-frames-native-stack" },
	{ "JavaCalls::call_helper", "Java",
	  "record Java 17 or later with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer" },
	{ "rb_vm_exec", "Ruby", "record Ruby 3.3 or later with --yjit --yjit-perf" },
	{ "execute_ex", "PHP", "run it with Xdebug's profiler, whose files sear reads" },
	{ "Perl_runops_standard", "Perl",
	  "run it with Devel::NYTProf; sear reads what nytprofcg makes of that" },
	{ "lua_pcallk", "Lua",
	  "use a Lua profiler that writes folded stacks or callgrind files, which sear reads" },
};

// A stack or a function has a bit for each interpreter in it, and this one for named JIT code.
enum { HAS_JIT_NAMES = 1 << COUNT_OF(interpreters) };

static uint16_t marks_of(const struct recording *rec, const struct function *function)
{
	if (recording_module_is(rec, function->module, "[jit]"))
		return HAS_JIT_NAMES;
	const char *name = recording_text(rec, function->name);
	for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
		size_t length = strlen(interpreters[i].function);
		if (text_starts_with(name, interpreters[i].function) && strchr("(.", name[length]))
			return 1 << i;
	}
	return 0;
}

static uint32_t function_of(const struct recording *rec, size_t stack)
{
	return outermost_function(rec, rec->stacks.items[stack].location);
}

void note_interpreter(const struct profile *profile, struct string_list *out)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint16_t *functions = must_zalloc(rec->functions.count, sizeof(*functions));
	uint16_t present = 0;
	for (size_t i = 1; i < rec->functions.count; i++) {
		functions[i] = marks_of(rec, &rec->functions.items[i]);
		present |= functions[i] & ~HAS_JIT_NAMES;
	}
	if (!present)
		return;
	// Stacks are often cut in nameless JIT code, before they reach the interpreter that made
	// it.
	for (size_t i = 1; i < rec->functions.count; i++)
		if (recording_module_is(rec, rec->functions.items[i].module, "[anonymous]"))
			functions[i] = present;
	AUTO_FREE uint16_t *stacks = must_zalloc(rec->stacks.count, sizeof(*stacks));
	uint64_t costs[COUNT_OF(interpreters)] = { 0 };
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		stacks[id] = stacks[rec->stacks.items[id].parent] | functions[function_of(rec, id)];
		for (size_t i = 0; i < COUNT_OF(costs) && !(stacks[id] & HAS_JIT_NAMES); i++)
			costs[i] += stacks[id] >> i & 1 ? profile->stack_costs[id] : 0;
	}
	for (size_t i = 0; i < COUNT_OF(costs); i++)
		if (costs[i] > profile->total / 2)
			array_push(out, string_format(
						"%s of the total runs %s code, whose own functions "
						"these stacks do not show. For their names, %s.",
						percent_of(costs[i], profile->total).text,
						interpreters[i].language, interpreters[i].remedy));
}

uint64_t go_switch_cost(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	if (!profile->end_costs[STACK_CUT_NO_UNWIND_DATA])
		return 0;
	AUTO_FREE bool *is_switched = must_zalloc(rec->stacks.count, sizeof(bool));
	uint64_t cost = 0;
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		uint32_t parent = rec->stacks.items[id].parent;
		is_switched[id] = is_switched[parent];
		if (parent == STACK_CUT_NO_UNWIND_DATA) {
			text_id name = rec->functions.items[function_of(rec, id)].name;
			is_switched[id] = text_starts_with(recording_text(rec, name), "runtime.");
		}
		cost += is_switched[id] ? profile->stack_costs[id] : 0;
	}
	return cost;
}
