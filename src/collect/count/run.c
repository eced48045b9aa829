#include "collect/count/run.h"

#include "demangle/likeness.h"
#include "elf/debug_file.h"
#include "elf/go_table.h"
#include "elf/symtab.h"

void run_init(struct run *run, const struct counter_options *options, struct recording *rec)
{
	*run = (struct run){ options, .rec = rec, .stacks.rec = rec, .modules.files.rec = rec };
}

struct location run_location(struct run *run, code_place place)
{
	return translated_location(&run->modules, place);
}

uint32_t run_location_id(struct run *run, code_place place)
{
	return stack_builder_location(&run->stacks, run_location(run, place));
}

uint32_t run_entry_id(struct run *run, code_place entry)
{
	uint32_t *id = map_slot(&run->entry_ids, entry);
	if (!*id)
		*id = run_location_id(run, entry);
	return *id;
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

static void add_region_entry(struct run *run, uint32_t module, uint64_t address, bool is_resolver)
{
	struct wire_header *header = run->header;
	uint32_t count = header->region_entry_count;
	array_for_each (segment, &translated_module(&run->modules, module)->binary->segments) {
		if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
			continue;
		if (count >= WIRE_MAX_REGION_ENTRIES) {
			describe_gap(run->rec, "too many functions are named '%s'",
				     run->options->region);
			return;
		}
		header->region_entries[count] = (struct wire_region_entry){
			place_in(module, address - segment->p_vaddr + segment->p_offset),
			is_resolver
		};
		header->region_entry_count = count + 1;
		return;
	}
}

static void find_region_entries(struct run *run, uint32_t module, const struct binary *symbols)
{
	const char *wanted = run->options->region;
	for (struct symbol_walk walk = { symbols }; symbols && symbol_walk_next(&walk);) {
		int type = GELF_ST_TYPE(walk.symbol.st_info);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) ||
		    walk.symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *symbol = symbol_walk_name(&walk);
		if (symbol_is_called(symbol, wanted))
			add_region_entry(run, module, walk.symbol.st_value, type == STT_GNU_IFUNC);
	}
}

// These names outlast stripping.
static void find_go_entries(struct run *run, uint32_t module, const struct binary *binary)
{
	struct go_table table;
	struct go_function function = { 0 };
	if (!go_table_open(binary, &table))
		return;
	for (uint64_t index = 0; go_function_next(&table, &index, &function);)
		if (symbol_is_called(function.name, run->options->region))
			add_region_entry(run, module, function.start, false);
}

static void list_region_entries(void *context, uint32_t module)
{
	struct run *run = context;
	struct binary *binary = translated_module(&run->modules, module)->binary;
	if (binary) {
		find_region_entries(run, module, binary);
		find_region_entries(run, module, binary_debug_file(binary));
		find_go_entries(run, module, binary);
	}
}

void run_open_modules(struct run *run)
{
	translated_modules_open(&run->modules, run->options->region ? list_region_entries : NULL,
				run);
}

void run_finish(struct run *run)
{
	stack_builder_release(&run->stacks);
	map_release(&run->entry_ids);
	free(run->region_instructions.items);
	intern_release(&run->region_names);
	translated_modules_finish(&run->modules);
	array_for_each (function, &run->rec->functions)
		if (function->module && function->module == run->other_calls_module)
			function->symbol = function->name =
				recording_intern(run->rec, OTHER_CALLS_NAME);
}
