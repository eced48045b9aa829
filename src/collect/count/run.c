#include "collect/count/run.h"

#include "demangle/likeness.h"
#include "elf/function_names.h"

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
	const GElf_Phdr *segment =
		binary_segment_at(translated_module(&run->modules, module)->binary, address);
	if (!segment)
		return;
	if (count >= WIRE_MAX_REGION_ENTRIES) {
		describe_gap(run->rec, "too many functions are named '%s'", run->options->region);
		return;
	}
	header->region_entries[count] = (struct wire_region_entry){
		place_in(module, address - segment->p_vaddr + segment->p_offset), is_resolver
	};
	header->region_entry_count = count + 1;
}

struct region_search {
	struct run *run;
	uint32_t module;
};

static void add_if_region(void *context, struct function_name name)
{
	const struct region_search *search = context;
	if (symbol_is_called(name.symbol, search->run->options->region))
		add_region_entry(search->run, search->module, name.address, name.is_indirect);
}

static void list_region_entries(void *context, uint32_t module)
{
	struct run *run = context;
	struct binary *binary = translated_module(&run->modules, module)->binary;
	if (binary)
		function_names_visit(binary, add_if_region, &(struct region_search){ run, module });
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
