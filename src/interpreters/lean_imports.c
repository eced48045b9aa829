#include "interpreters/lean_imports.h"

#include "base/text.h"
#include "demangle/lean.h"
#include "symbols/lean_modules.h"

#define LIBRARY "/lib/lean/"

// "START-END PERMISSIONS OFFSET DEVICE INODE PATH"
static void list_modules(struct lean_imports *imports, pid_t pid)
{
	AUTO_FREE char *maps = string_format("/proc/%d/maps", pid);
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_read_file(&text, maps);
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		struct mapped_module module = { strtoull(line, &line, 16) };
		module.end = *line ? strtoull(line + 1, &line, 16) : 0;
		const char *path = strchr(line, '/');
		const char *name = path && strstr(path, LIBRARY) ? path_base_name(path) : "";
		const char *ending = strstr(name, ".olean") ?: strstr(name, ".ir");
		if (!ending || (*map_slot(&imports->listed_starts, module.start))++)
			continue;
		module.path = intern_bytes(&imports->texts, path, ending - path);
		array_push(&imports->modules, module);
	}
}

static uint32_t module_at(const struct lean_imports *imports, uint64_t address)
{
	array_for_each (module, &imports->modules)
		if (address >= module->start && address < module->end)
			return module->path;
	return 0;
}

void lean_imports_add(struct lean_imports *imports, const struct interpreted_process *process,
		      uint64_t declaration, const char *symbol, uint32_t address)
{
	AUTO_BUFFER struct buffer definition = { 0 };
	if ((*map_slot(&imports->known_functions, address))++ ||
	    !lean_symbol_definition(&definition, symbol))
		return;
	if (!module_at(imports, declaration) &&
	    !(*map_slot(&imports->listed_processes, process->row))++)
		list_modules(imports, process->pid);
	struct imported_function function = {
		address, intern_text(&imports->texts, buffer_text(&definition)),
		module_at(imports, declaration)
	};
	if (function.module)
		array_push(&imports->functions, function);
}

// `path` is FOLDER/lib/lean/MODULE.
static void search_module(const char *path, struct lean_definitions *definitions)
{
	const char *module = path;
	for (const char *at = path; (at = strstr(at, LIBRARY)); at++)
		module = at + strlen(LIBRARY);
	AUTO_FREE char *folder = string_copy_n(path, module - path);
	AUTO(lean_folders_release) struct lean_folders folders = { 0 };
	lean_folders_add(&folders, folder);
	lean_module_search(&folders, module, definitions);
}

void lean_imports_find_lines(const struct lean_imports *imports,
			     struct interpreted_symbols *symbols)
{
	AUTO(lean_definitions_release) struct lean_definitions definitions = { 0 };
	AUTO(map_release) struct map searched = { 0 };
	const struct intern_table *texts = &imports->texts;
	array_for_each (function, &imports->functions)
		lean_definitions_add(&definitions, intern_get(texts, function->definition).bytes);
	array_for_each (function, &imports->functions)
		if (!(*map_slot(&searched, function->module))++)
			search_module(intern_get(texts, function->module).bytes, &definitions);
	array_for_each (function, &imports->functions) {
		uint32_t index = lean_definitions_add(
			&definitions, intern_get(texts, function->definition).bytes);
		const struct lean_definition *found = &definitions.list.items[index];
		if (found->file)
			interpreted_function_move(symbols, function->address, found->file,
						  found->line);
	}
}

void lean_imports_release(struct lean_imports *imports)
{
	intern_release(&imports->texts);
	free(imports->modules.items);
	map_release(&imports->listed_processes);
	map_release(&imports->listed_starts);
	map_release(&imports->known_functions);
	free(imports->functions.items);
}
