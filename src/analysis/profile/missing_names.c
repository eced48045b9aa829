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

// Only what is spent in the code itself counts, not in what it calls.
static void find_nameless(const struct profile *profile, struct nameless_modules *out)
{
	const struct recording *rec = profile->rec;
	AUTO_FREE uint64_t *costs = must_zalloc(rec->modules.count, sizeof(*costs));
	size_t count = profile->own_costs ? rec->locations.count : rec->stacks.count;
	for (size_t id = 1; id < count; id++) {
		uint64_t cost = (profile->own_costs ?: profile->stack_costs)[id];
		uint32_t location = profile->own_costs ? id : rec->stacks.items[id].location;
		if (!cost || location >= rec->location_frames.count)
			continue;
		const struct frame *frame =
			&rec->frames.items[rec->location_frames.items[location]];
		if (!rec->functions.items[frame->function].symbol)
			costs[rec->locations.items[location].module] += cost;
	}
	// Nothing would name the inner functions of the kernel's vDSO, and stand-ins are no code.
	for (uint32_t id = 1; id < rec->modules.count; id++)
		if (costs[id] && !rec->modules.items[id].image &&
		    !recording_module_is(rec, id, OFF_CPU_MODULE) &&
		    !recording_module_is(rec, id, UNSAMPLED_NAME))
			array_push(out, (struct nameless_module){ id, costs[id] });
	array_sort(out, by_falling_cost);
}

static bool is_stripped(const struct recording *rec, uint32_t id, const char *known_causes)
{
	const struct module *module = &rec->modules.items[id];
	const char *path = recording_text(rec, module->path);
	return module->kind == MODULE_ELF && *path == '/' && !strstr(known_causes, path);
}

// Appends "a.so (12.0%) and b.so (3.1%)", and returns how many there are.
static size_t add_stripped(struct buffer *out, const struct profile *profile,
			   const struct nameless_modules *modules, const char *known_causes,
			   bool of_system)
{
	const struct recording *rec = profile->rec;
	AUTO_ARRAY struct nameless_modules chosen = { 0 };
	array_for_each (module, modules)
		if (is_stripped(rec, module->id, known_causes) &&
		    is_system_file(recording_text(rec, rec->modules.items[module->id].path)) ==
			    of_system)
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
	return chosen.count;
}

char *missing_names_note(const struct profile *profile)
{
	AUTO_BUFFER struct buffer causes = { 0 };
	size_t position = 0;
	for (const char *note; (note = recording_next_fact(profile->rec, FACT_NOTE, &position));)
		if (note_is_about_names(note))
			buffer_format(&causes, " %s", note);
	AUTO_FREE char *known = string_copy(buffer_text(&causes));

	AUTO_ARRAY struct nameless_modules modules = { 0 };
	if (profile->kind->has_stacks)
		find_nameless(profile, &modules);
	uint64_t cost = 0;
	array_for_each (module, &modules)
		cost += module->cost;
	// Even a file with all its symbols has a few nameless instructions, which the linker made.
	while (modules.count && modules.items[modules.count - 1].cost < modules.items[0].cost / 20)
		modules.count--;
	if (cost && 100 * (double)cost >= LEAST_PERCENT * (double)profile->total) {
		size_t count = add_stripped(&causes, profile, &modules, known, true);
		if (count)
			buffer_format(&causes,
				      " %s stripped: install the system's debug %s, or set "
				      "DEBUGINFOD_URLS.",
				      count > 1 ? "are" : "is",
				      count > 1 ? "packages for them" : "package for it");
		count = add_stripped(&causes, profile, &modules, known, false);
		if (count)
			buffer_format(&causes,
				      " %s stripped: run a build that has symbols, or give "
				      "--debug-dir the folder with %s.",
				      count > 1 ? "are" : "is",
				      count > 1 ? "their debug files" : "its debug file");
	}
	if (!causes.count)
		return NULL;
	if (!cost)
		return string_copy(buffer_text(&causes) + 1);
	return string_format("%s of the total is in code without names.%s",
			     percent_of(cost, profile->total).text, buffer_text(&causes));
}
