#include "symbols/symbolize.h"

#include <sched.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "elf/debug_file.h"
#include "elf/debuginfod.h"
#include "elf/search.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/elf_symbols.h"
#include "symbols/frames.h"
#include "symbols/go_symbols.h"
#include "symbols/interpreted_symbols.h"
#include "symbols/kernel_symbols.h"
#include "symbols/lean_copies.h"
#include "symbols/lean_lines.h"
#include "symbols/lookup_runs.h"
#include "symbols/shared_code.h"
#include "symbols/source_files.h"
#include "symbols/toolchain_symbols.h"

enum { MAX_HELPERS = 3 };

// Modules are searched in parallel; `lock` guards the recording and `next_module`.
struct symbolization {
	struct recording *rec;
	struct binary **binaries;
	const struct jit_symbols *jit; // by module, or NULL
	struct lookups *lookups;       // by module
	uint32_t next_module;
	pthread_mutex_t lock;
};

struct error *module_reopen(const struct recording *rec, const struct module *module,
			    struct binary **out)
{
	const char *path = recording_text(rec, module->path);
	struct interned image = intern_get(&rec->strings, module->image);
	if (image.size)
		return binary_adopt_image(memcpy(must_alloc(image.size), image.bytes, image.size),
					  image.size, path, out);
	AUTO(binary_drop) struct binary *binary = NULL;
	struct error *err = binary_find(path, recording_text(rec, module->build_id), &binary);
	if (err)
		return err;
	if (!module->build_id && (binary->size != module->size ||
				  timespec_to_ns(binary->opened_as.st_mtim) != module->mtime_ns))
		return error_new("it has changed since the recording");
	*out = take(&binary);
	return NULL;
}

static struct binary *binary_of(struct symbolization *job, uint32_t id)
{
	const struct module *module = &job->rec->modules.items[id];
	if (module->kind != MODULE_ELF)
		return NULL;
	if (job->binaries)
		return take(&job->binaries[id]);
	struct binary *binary = NULL;
	AUTO(error_drop) struct error *err = module_reopen(job->rec, module, &binary);
	if (err)
		recording_add_note(job->rec, "%s has addresses in place of names: %s.",
				   recording_text(job->rec, module->path), err->message);
	return binary;
}

static bool is_running_kernel(const struct recording *rec, const struct module *module)
{
	if (module->kind != MODULE_KERNEL)
		return false;
	AUTO_FREE char *boot_id = kernel_boot_id();
	return text_equal(recording_text(rec, module->build_id), boot_id);
}

static void search_binary(struct binary *binary, struct lookups *lookups)
{
	if (!binary_was_overwritten(binary)) {
		find_elf_symbols(binary, lookups);
		find_toolchain_symbols(binary, lookups);
		find_dwarf_scopes(binary, lookups);
		find_shared_code(binary, lookups);
		find_go_symbols(binary, lookups);
		find_lean_lines(binary, lookups);
		find_lean_copies(binary, lookups);
	}
	if (binary_was_overwritten(binary)) {
		array_for_each (lookup, lookups)
			*lookup = (struct lookup){ lookup->address, lookup->position };
		array_push(&lookups->notes,
			   string_format(
				   "%s has addresses in place of names: it was overwritten during "
				   "the run.",
				   binary->path));
	} else if (binary->sections_damaged) {
		array_push(
			&lookups->notes,
			string_format("%s is a damaged ELF file, so names are missing. Rebuild or "
				      "reinstall it.",
				      binary->path));
	}
}

// What is known of one module.
struct module_source {
	struct binary *binary;
	bool is_running_kernel;
	const struct jit_symbols *jit;
};

static bool by_binary(const struct module_source *source, struct lookups *lookups)
{
	if (source->binary)
		search_binary(source->binary, lookups);
	return source->binary;
}

static bool by_kernel(const struct module_source *source, struct lookups *lookups)
{
	if (source->is_running_kernel)
		find_kernel_symbols(lookups);
	return source->is_running_kernel;
}

static bool by_interpreter(const struct module_source *source, struct lookups *lookups)
{
	const struct interpreted_symbols *symbols = source->jit ? source->jit->interpreted : NULL;
	if (symbols)
		find_interpreted_symbols(symbols, lookups);
	return symbols;
}

static bool by_jit(const struct module_source *source, struct lookups *lookups)
{
	if (source->jit)
		find_jit_symbols(source->jit, lookups);
	return source->jit;
}

// Each returns false if the module is not of its sort, and the next is then tried. Several threads
// may run them at once, on different modules.
static bool (*const symbolizers[])(const struct module_source *source, struct lookups *lookups) = {
	by_binary,
	by_kernel,
	by_interpreter,
	by_jit,
};

static void *symbolize_modules(void *context)
{
	struct symbolization *job = context;
	struct recording *rec = job->rec;
	pthread_mutex_lock(&job->lock);
	while (job->next_module < rec->modules.count) {
		uint32_t id = job->next_module++;
		struct lookups *lookups = &job->lookups[id];
		if (!lookups->addresses.sorted.count)
			continue;
		struct binary *binary = binary_of(job, id);
		struct module_source source = { binary,
						is_running_kernel(rec, &rec->modules.items[id]),
						job->jit ? &job->jit[id] : NULL };
		pthread_mutex_unlock(&job->lock);

		bool is_readable = binary && !binary_was_overwritten(binary);
		if (is_readable)
			binary_fetch_debug_file(binary);
		lookups_make(lookups, is_readable ? binary : NULL);
		for (size_t i = 0; i < COUNT_OF(symbolizers) && !symbolizers[i](&source, lookups);
		     i++)
			continue;

		pthread_mutex_lock(&job->lock);
		add_frames(rec, id, binary, lookups);
		array_for_each (note, &lookups->notes)
			recording_add_note(rec, "%s", *note);
		pthread_mutex_unlock(&job->lock);

		lookups_release(lookups);
		binary_free(binary);
		pthread_mutex_lock(&job->lock);
	}
	pthread_mutex_unlock(&job->lock);
	return NULL;
}

static size_t spare_cpus(void)
{
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) - 1 : 0;
}

static void symbolize_all(struct recording *rec, struct binary **binaries,
			  const struct jit_symbols *jit)
{
	if (rec->location_frames.count >= rec->locations.count)
		return;
	AUTO_FREE struct lookups *lookups = must_zalloc(rec->modules.count, sizeof(*lookups));
	for (uint32_t id = rec->location_frames.count; id < rec->locations.count; id++) {
		const struct location *location = &rec->locations.items[id];
		array_push(&lookups[location->module].addresses.sorted,
			   (struct keyed){ location->address, id });
	}
	array_extend(&rec->location_frames, rec->locations.count);

	struct symbolization job = { rec, binaries, jit, lookups, 0, PTHREAD_MUTEX_INITIALIZER };
	pthread_t helpers[MAX_HELPERS];
	size_t wanted = spare_cpus();
	size_t started = 0;
	while (started < MIN(wanted, COUNT_OF(helpers)) &&
	       thread_start(&helpers[started], symbolize_modules, &job) == 0)
		started++;
	symbolize_modules(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
	if (debuginfod_trouble())
		recording_add_note(rec, "%s", debuginfod_trouble());
}

void symbolize_locations(struct recording *rec, struct binary **binaries)
{
	symbolize_all(rec, binaries, NULL);
}

void symbolize_collected_code(struct recording *rec, struct binary **binaries,
			      const struct jit_symbols *jit)
{
	symbolize_all(rec, binaries, jit);
	source_files_record(rec);
	for (size_t i = 0; i < rec->modules.count; i++)
		binary_free(binaries[i]);
}
