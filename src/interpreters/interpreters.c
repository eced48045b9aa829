#include "interpreters/interpreters.h"

#include "base/text.h"

static const struct interpreter *const known_interpreters[] = {
	&lean_interpreter,
};

struct interpreted_module *interpreted_module(struct interpreted_modules *modules, const char *path)
{
	for (size_t i = 0; i < modules->count; i++)
		if (text_equal(modules->items[i].path, path))
			return &modules->items[i];
	if (modules->count == MAX_INTERPRETED_MODULES)
		abort();
	struct recording *rec = modules->rec;
	struct module row = { MODULE_MEMORY, recording_intern(rec, path) };
	struct interpreted_module *module = &modules->items[modules->count++];
	*module = (struct interpreted_module){ path, array_push(&rec->modules, row) };
	return module;
}

static const struct interpreter_library *library_in(struct interpreters *interpreters,
						    const struct code_file *file)
{
	array_extend(&interpreters->libraries, (size_t)file->module + 1);
	struct interpreter_library *entry = &interpreters->libraries.items[file->module];
	for (size_t i = 0;
	     !entry->was_checked && !entry->library && i < COUNT_OF(known_interpreters); i++) {
		entry->library = known_interpreters[i]->open(file->binary, &interpreters->modules);
		entry->interpreter = entry->library ? known_interpreters[i] : NULL;
	}
	entry->was_checked = true;
	return entry->interpreter ? entry : NULL;
}

const struct interpreted_process *interpreters_find(struct interpreters *interpreters,
						    struct tasks *tasks, uint32_t thread)
{
	struct recording *rec = interpreters->modules.rec = tasks->rec;
	uint32_t row = rec->threads.items[thread].process;
	struct address_space *space = &tasks_process_of(tasks, thread)->space;
	array_extend(&interpreters->processes, (size_t)row + 1);
	struct interpreter_search *search = &interpreters->processes.items[row];
	if (search->found || (search->module_count == rec->modules.count &&
			      search->mapping_count == space->mappings.count))
		return search->found;
	*search = (struct interpreter_search){ NULL, rec->modules.count, space->mappings.count };
	array_for_each (mapping, &space->mappings) {
		const struct interpreter_library *entry =
			mapping->file->rules ? library_in(interpreters, mapping->file) : NULL;
		const struct code_region *region =
			entry ? address_space_find(space, mapping->region.start) : NULL;
		if (!region || !region->rules)
			continue;
		search->found = NEW(struct interpreted_process);
		*search->found = (struct interpreted_process){ entry->interpreter,
							       entry->library,
							       (pid_t)rec->processes.items[row].pid,
							       row,
							       region->module,
							       region->bias };
		break;
	}
	return search->found;
}

void interpreters_probe(const struct interpreted_process *process,
			const struct probed_thread *thread, struct findings *out)
{
	*out = (struct findings){ 0 };
	process->interpreter->probe(process, thread, out);
}

bool interpreters_rewrite(const struct interpreted_process *process,
			  const struct registers *registers, struct stack_memory *stack,
			  const struct findings *findings, struct walk *walk)
{
	// The caller may still ask `stack` which address the walk lacked.
	uint64_t missing = stack->missing;
	struct findings own;
	if (!findings && stack->stopped_tid) {
		interpreters_probe(process,
				   &(struct probed_thread){ stack->stopped_tid, registers, stack,
							    walk->last_sp },
				   &own);
		findings = &own;
	}
	bool used_findings = process->interpreter->rewrite(
		process, &(struct interpreted_sample){ walk, stack, findings });
	stack->missing = missing;
	return used_findings;
}

void interpreters_finish(struct interpreters *interpreters, struct recording *rec,
			 struct jit_symbols *by_module)
{
	array_for_each (entry, &interpreters->libraries)
		if (entry->interpreter)
			entry->interpreter->close(entry->library, rec);
	for (size_t i = 0; i < interpreters->modules.count; i++) {
		const struct interpreted_module *module = &interpreters->modules.items[i];
		by_module[module->id].interpreted = &module->symbols;
	}
}

void interpreters_release(struct interpreters *interpreters)
{
	for (size_t i = 0; i < interpreters->modules.count; i++)
		interpreted_symbols_release(&interpreters->modules.items[i].symbols);
	array_for_each (search, &interpreters->processes)
		free(search->found);
	free(interpreters->processes.items);
	free(interpreters->libraries.items);
	free(interpreters->registers.words.items);
}
