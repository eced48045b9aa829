#include "analysis/profile/missing_names.h"

#include "analysis/profile/summary.h"
#include "base/text.h"

enum { MAX_LISTED = 3, LEAST_PERCENT = 1 };

struct nameless_module {
	uint32_t id;
	uint64_t cost;
};

struct nameless_modules {
	struct nameless_module *items;
	size_t count, capacity;
};

bool note_is_about_names(const char *note)
{
	return strstr(note, "addresses in place of names") || strstr(note, " no names") ||
	       strstr(note, "names are missing");
}

bool is_system_file(const char *path)
{
	static const char *const folders[] = { "/usr/lib", "/usr/bin/",	  "/usr/sbin/", "/lib/",
					       "/lib32/",  "/lib64/",	  "/bin/",	"/sbin/",
					       "/snap/",   "/nix/store/", "/gnu/store/" };
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (text_starts_with(path, folders[i]))
			return true;
	return false;
}

const char *missing_lines_remedy(const char *path)
{
	return is_system_file(path)
		       ? "Install the system's debug package for it, or set DEBUGINFOD_URLS."
		       : "Build it with -g.";
}

static int by_falling_cost(const void *left, const void *right)
{
	const struct nameless_module *a = left, *b = right;
	return COMPARE(b->cost, a->cost) ?: COMPARE(a->id, b->id);
}

// Other tools write an address or "[unknown]" where they have no name.
static bool is_nameless(const struct recording *rec, const struct function *function)
{
	const char *symbol = recording_text(rec, function->symbol);
	return !*symbol || text_starts_with(symbol, "0x") || text_equal(symbol, "[unknown]");
}

// Only what is spent in the code itself counts, not in what it calls.
static void find_nameless(const struct profile *profile, struct nameless_modules *out)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint64_t *costs = must_zalloc(rec->modules.count, sizeof(*costs));
	AUTO_FREE bool *lacks_name = must_zalloc(rec->functions.count, sizeof(bool));
	for (size_t id = 0; id < rec->functions.count; id++)
		lacks_name[id] = is_nameless(rec, &rec->functions.items[id]);
	size_t count = profile->own_costs ? rec->locations.count : rec->stacks.count;
	for (size_t id = 1; id < count; id++) {
		uint64_t cost = (profile->own_costs ?: profile->stack_costs)[id];
		uint32_t location = profile->own_costs ? id : rec->stacks.items[id].location;
		if (!cost || location >= rec->location_frames.count)
			continue;
		const struct frame *frame =
			&rec->frames.items[rec->location_frames.items[location]];
		if (lacks_name[frame->function])
			costs[rec->locations.items[location].module] += cost;
	}
	// Nothing would name the inner functions of the kernel's vDSO, and stand-ins are no code.
	for (uint32_t id = 0; id < rec->modules.count; id++)
		if (costs[id] && !rec->modules.items[id].image &&
		    !recording_module_is(rec, id, OFF_CPU_MODULE) &&
		    !recording_module_is(rec, id, OTHER_CALLS_NAME) &&
		    !recording_module_is(rec, id, UNSAMPLED_NAME))
			array_push(out, (struct nameless_module){ id, costs[id] });
	array_sort(out, by_falling_cost);
}

enum cause {
	SYSTEM_STRIPPED,
	STRIPPED,
	MEMFD,
	NO_FILE,
	NOT_IN_JIT_MAP,
	NOT_IMPORTED,
	ALREADY_TOLD
};

// What follows the name of one module, and what follows several.
static const char *const cause_texts[ALREADY_TOLD][2] = {
	[SYSTEM_STRIPPED] = { "is stripped: install the system's debug package for it, or set DEBUGINFOD_URLS.",
			      "are stripped: install the system's debug packages for them, or set DEBUGINFOD_URLS." },
	[STRIPPED] = { "is stripped: run a build that has symbols, or give --debug-dir the folder with its debug file.",
		       "are stripped: run a build that has symbols, or give --debug-dir the folder with their debug files." },
	[MEMFD] = { "is stripped, or was closed before sear could read it: give --debug-dir the folder with a copy that has symbols.",
		    "are stripped, or were closed before sear could read them: give --debug-dir the folder with copies that have symbols." },
	[NO_FILE] = { "has no file on disk: `sear record` names such code from its memfd, a perf map or a jitdump.",
		      "have no file on disk: `sear record` names such code from its memfd, a perf map or a jitdump." },
	[NOT_IN_JIT_MAP] = { "has code that the perf map or jitdump leaves out: have its compiler list all code there.",
			     "have code that the perf map or jitdump leaves out: have their compiler list all code there." },
	[NOT_IMPORTED] = { "lacks them in the imported file: give the symbols to the tool that wrote it, or use `sear record`.",
			   "lack them in the imported file: give the symbols to the tool that wrote it, or use `sear record`." },
};

// `told` is the text of the recording's own notes on names.
static enum cause cause_of(const struct recording *rec, uint32_t id, const char *told)
{
	const struct module *module = &rec->modules.items[id];
	const char *path = recording_text(rec, module->path);
	if (module->kind == MODULE_UNREADABLE || (*path == '/' && strstr(told, path)) ||
	    (module->kind == MODULE_KERNEL && strstr(told, "Kernel frames")))
		return ALREADY_TOLD;
	if (module->kind == MODULE_ELF && *path == '/')
		return text_starts_with(path, "/memfd:") ? MEMFD
		       : is_system_file(path)		 ? SYSTEM_STRIPPED
							 : STRIPPED;
	if (recording_fact(rec, FACT_IMPORTED))
		return NOT_IMPORTED;
	if (text_equal(path, "[jit]"))
		return NOT_IN_JIT_MAP;
	return module->kind != MODULE_MEMORY || strstr(told, "made at run time") ? ALREADY_TOLD
										 : NO_FILE;
}

// Appends a sentence such as "a.so (12.0%) and b.so (3.1%) are stripped: ...".
static void add_cause(struct buffer *out, const struct profile *profile,
		      const struct nameless_modules *modules, const char *told, enum cause cause)
{
	const struct recording *rec = profile->rec;
	AUTO_ARRAY struct nameless_modules chosen = { 0 };
	array_for_each (module, modules)
		if (cause_of(rec, module->id, told) == cause)
			array_push(&chosen, *module);
	for (size_t i = 0; i < MIN(chosen.count, MAX_LISTED); i++) {
		const char *separator = i + 1 == chosen.count ? " and " : ", ";
		buffer_format(out, "%s%s", i ? separator : " ",
			      recording_module_name(rec, chosen.items[i].id));
		if (modules->count > 1)
			buffer_format(out, " (%s)",
				      percent_of(chosen.items[i].cost, profile->total).text);
	}
	if (chosen.count > MAX_LISTED)
		buffer_format(out, " and %zu more", chosen.count - MAX_LISTED);
	if (chosen.count)
		buffer_format(out, " %s", cause_texts[cause][chosen.count > 1]);
}

char *missing_names_note(const struct profile *profile)
{
	AUTO_BUFFER struct buffer causes = { 0 };
	size_t position = 0;
	for (const char *note; (note = recording_next_fact(profile->rec, FACT_NOTE, &position));)
		if (note_is_about_names(note))
			buffer_format(&causes, " %s", note);
	AUTO_FREE char *told = string_copy(buffer_text(&causes));

	AUTO_ARRAY struct nameless_modules modules = { 0 };
	if (profile->kind->has_stacks)
		find_nameless(profile, &modules);
	uint64_t cost = 0;
	array_for_each (module, &modules)
		cost += module->cost;
	// Even a file with all its symbols has a few nameless instructions, which the linker made.
	while (modules.count && modules.items[modules.count - 1].cost < modules.items[0].cost / 20)
		modules.count--;
	if (cost && 100 * (double)cost >= LEAST_PERCENT * (double)profile->total)
		for (enum cause cause = 0; cause < ALREADY_TOLD; cause++)
			add_cause(&causes, profile, &modules, told, cause);
	if (!causes.count)
		return NULL;
	if (!cost)
		return string_copy(buffer_text(&causes) + 1);
	return string_format("%s of the total is in code without names.%s",
			     percent_of(cost, profile->total).text, buffer_text(&causes));
}
