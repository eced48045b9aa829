#include "collect/count/run.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/likeness.h"
#include "elf/debug_file.h"
#include "elf/symtab.h"
#include "symbols/symbolize.h"

void run_init(struct run *run, const struct counter_options *options, struct recording *rec)
{
	*run = (struct run){ options, .lock = PTHREAD_MUTEX_INITIALIZER, .rec = rec,
			     .stacks.rec = rec, .files.rec = rec };
}

static struct code_file *open_file(struct run *run, uint32_t module)
{
	if (!module)
		return code_files_add(&run->files, "[anonymous]", -1, &(struct stat){ 0 });
	struct wire_module *seen = &run->header->modules[module];
	AUTO_FREE char *path =
		string_copy_n(run->header->module_paths[module],
			      strnlen(run->header->module_paths[module], WIRE_PATH_SIZE));
	struct stat identity = { 0 };
	AUTO_FREE char *held = NULL;
	if (seen->holder_tid) {
		held = string_format("/proc/%u/fd/%u", seen->holder_tid, seen->holder_fd);
		if (text_ends_with(path, " (deleted)"))
			path[strlen(path) - strlen(" (deleted)")] = '\0';
	}
	// In another PID namespace the holder's id leads elsewhere, perhaps to a device.
	bool is_file = stat(held ?: path, &identity) == 0 && S_ISREG(identity.st_mode);
	AUTO(fd_close)
	int fd = is_file ? open(held ?: path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	seen->is_opened = true;
	if (fd >= 0 && (fstat(fd, &identity) != 0 || identity.st_ino != seen->inode ||
			(uint64_t)identity.st_size != seen->size ||
			timespec_to_ns(identity.st_mtim) != seen->mtime_ns))
		fd_close(&fd);
	return code_files_add(&run->files, *path ? path : "[unknown file]", fd_take(&fd),
			      &identity);
}

static struct run_module *module_at(struct run *run, uint32_t index)
{
	array_extend(&run->modules, (size_t)index + 1);
	struct run_module *module = &run->modules.items[index];
	if (!module->file) {
		module->file = open_file(run, index);
		code_file_load(&run->files, module->file);
	}
	return module;
}

void run_open_module(struct run *run, uint32_t module)
{
	pthread_mutex_lock(&run->lock);
	module_at(run, module % WIRE_MAX_MODULES);
	pthread_mutex_unlock(&run->lock);
}

text_id wire_thread_name(struct recording *rec, const struct wire_thread *wire)
{
	return intern_bytes(&rec->strings, wire->name, strnlen(wire->name, sizeof(wire->name)));
}

struct location run_location(struct run *run, code_place place)
{
	const struct code_file *file = module_at(run, place_module(place))->file;
	uint64_t difference = 0;
	if (file->binary)
		binary_offset_to_address(file->binary, place_offset(place), 1, &difference);
	return (struct location){ file->module, place_offset(place) + difference };
}

uint32_t run_location_id(struct run *run, code_place place)
{
	return stack_builder_location(&run->stacks, run_location(run, place));
}

struct location run_other_calls(struct run *run)
{
	if (!run->other_calls_module)
		run->other_calls_module =
			array_push(&run->rec->modules,
				   (struct module){ MODULE_MEMORY,
						    recording_intern(run->rec, OTHER_CALLS_NAME) });
	return (struct location){ run->other_calls_module };
}

static bool is_called(const char *symbol, const char *wanted, bool allow_lean)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer folded = { 0 };
	if (!demangle(&name, symbol, allow_lean))
		buffer_format(&name, "%s", symbol);
	return name_likeness(symbol, buffer_text(&name), wanted, &folded) < PART_OF_NAME;
}

static void find_region_entries(const struct binary *binary, const char *wanted,
				struct map *entries)
{
	for (struct symbol_walk walk = { binary }; binary && symbol_walk_next(&walk);) {
		if (GELF_ST_TYPE(walk.symbol.st_info) != STT_FUNC ||
		    walk.symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *symbol = symbol_walk_name(&walk);
		if (is_called(symbol, wanted, false) || is_called(symbol, wanted, true))
			*map_slot(entries, walk.symbol.st_value) = true;
	}
}

bool run_region_starts_at(struct run *run, code_place entry)
{
	pthread_mutex_lock(&run->lock);
	struct run_module *module = module_at(run, place_module(entry));
	if (!module->knows_region && module->file->binary) {
		find_region_entries(module->file->binary, run->options->region,
				    &module->region_entries);
		find_region_entries(binary_debug_file(module->file->binary), run->options->region,
				    &module->region_entries);
	}
	module->knows_region = true;
	bool starts = map_get(&module->region_entries, run_location(run, entry).address);
	pthread_mutex_unlock(&run->lock);
	return starts;
}

void run_finish(struct run *run)
{
	stack_builder_release(&run->stacks);
	array_for_each (module, &run->modules)
		map_release(&module->region_entries);
	free(run->modules.items);
	free(run->region_instructions.items);
	intern_release(&run->region_names);
	AUTO_FREE struct binary **binaries = code_files_finish(&run->files);
	symbolize_collected_code(run->rec, binaries, NULL);
	array_for_each (function, &run->rec->functions)
		if (function->module && function->module == run->other_calls_module)
			function->symbol = function->name =
				recording_intern(run->rec, OTHER_CALLS_NAME);
}
