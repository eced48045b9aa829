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
	*run = (struct run){ options, .rec = rec, .stacks.rec = rec, .files.rec = rec };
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
	if (fd >= 0 && (fstat(fd, &identity) != 0 || identity.st_ino != seen->inode ||
			(uint64_t)identity.st_size != seen->size ||
			timespec_to_ns(identity.st_mtim) != seen->mtime_ns))
		fd_close(&fd);
	return code_files_add(&run->files, *path ? path : "[unknown file]", fd_take(&fd),
			      &identity);
}

static const struct code_file *module_at(struct run *run, uint32_t index)
{
	array_extend(&run->modules, (size_t)index + 1);
	struct code_file **file = &run->modules.items[index];
	if (!*file)
		code_file_load(&run->files, *file = open_file(run, index));
	return *file;
}

text_id wire_thread_name(struct recording *rec, const struct wire_thread *wire)
{
	return intern_bytes(&rec->strings, wire->name, strnlen(wire->name, sizeof(wire->name)));
}

struct location run_location(struct run *run, code_place place)
{
	const struct code_file *file = module_at(run, place_module(place));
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

static void add_region_entry(struct run *run, uint32_t module, uint64_t address)
{
	struct wire_header *header = run->header;
	uint32_t count = header->region_entry_count;
	array_for_each (segment, &module_at(run, module)->binary->segments) {
		if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
			continue;
		if (count >= WIRE_MAX_REGION_ENTRIES) {
			describe_gap(run->rec, "too many functions are named '%s'",
				     run->options->region);
			return;
		}
		header->region_entries[count] =
			place_in(module, address - segment->p_vaddr + segment->p_offset);
		header->region_entry_count = count + 1;
		return;
	}
}

static void find_region_entries(struct run *run, uint32_t module, const struct binary *symbols)
{
	const char *wanted = run->options->region;
	for (struct symbol_walk walk = { symbols }; symbols && symbol_walk_next(&walk);) {
		if (GELF_ST_TYPE(walk.symbol.st_info) != STT_FUNC ||
		    walk.symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *symbol = symbol_walk_name(&walk);
		if (is_called(symbol, wanted, false) || is_called(symbol, wanted, true))
			add_region_entry(run, module, walk.symbol.st_value);
	}
}

void run_open_modules(struct run *run)
{
	uint32_t count = run->header->module_count;
	for (uint32_t index = run->opened_modules + 1; index <= MIN(count, WIRE_MAX_MODULES - 1);
	     index++) {
		struct wire_module *module = &run->header->modules[index];
		if (module->is_announced && !module->is_opened) {
			struct binary *binary = module_at(run, index)->binary;
			if (binary && run->options->region) {
				find_region_entries(run, index, binary);
				find_region_entries(run, index, binary_debug_file(binary));
			}
			module->is_opened = true;
		}
		run->opened_modules += module->is_opened && index == run->opened_modules + 1;
	}
}

void run_finish(struct run *run)
{
	stack_builder_release(&run->stacks);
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
