#include "symbols/lean_lines.h"

#include "base/text.h"
#include "demangle/lean.h"
#include "demangle/lean_parts.h"
#include "elf/symtab.h"
#include "symbols/lean_modules.h"

// `encoded` is the module's name, perhaps after that of its package.
static void search_module(const char *encoded, struct lean_folders *folders,
			  struct lean_definitions *definitions)
{
	AUTO(lean_parts_release) struct lean_parts parts = { 0 };
	AUTO_BUFFER struct buffer path = { 0 };
	lean_decode(encoded, strlen(encoded), &parts);
	array_for_each (part, &parts.list)
		buffer_format(&path, "%s%s", path.count ? "/" : "", part->text);
	const char *module = buffer_text(&path);
	if (!lean_module_search(folders, module, definitions) && strchr(module, '/'))
		lean_module_search(folders, strchr(module, '/') + 1, definitions);
}

// Only the modules in the binary count, as two programs of a package may both define `main`. Each
// module has an initializer.
static void search_linked_modules(const struct binary *binary, struct lean_folders *folders,
				  struct lean_definitions *definitions)
{
	AUTO(map_release) struct map seen = { 0 };
	for (struct symbol_walk walk = symbol_walk_init(binary); symbol_walk_next(&walk);) {
		const char *name = symbol_walk_name(&walk);
		if (text_starts_with(name, "initialize_") && !strchr(name, '.') &&
		    walk.symbol.st_shndx != SHN_UNDEF &&
		    (*map_slot(&seen, walk.symbol.st_value))++ == 0)
			search_module(name + strlen("initialize_"), folders, definitions);
	}
}

// A debug build has lines of the generated C. Those stay, as they say more than one line could.
static void set_line(struct lookups *lookups, struct lookup *lookup, const char *file,
		     uint32_t line)
{
	lookup->start_file = file;
	lookup->start_line = line;
	for (uint32_t id = lookup->scope; id; id = lookups->scopes.items[id].parent) {
		struct scope *scope = &lookups->scopes.items[id];
		if (!scope->parent) {
			scope->file = file;
			scope->line = line;
		}
	}
	if (!lookup->line) {
		lookup->file = file;
		lookup->line = line;
	}
}

void find_lean_lines(struct binary *binary, struct lookups *lookups)
{
	AUTO(lean_folders_release) struct lean_folders folders = { 0 };
	if (!binary->root)
		lean_folders_add_for_binary(&folders, binary->path);
	if (!folders.paths.count)
		return;
	AUTO(lean_definitions_release) struct lean_definitions definitions = { 0 };
	// For each lookup, an index into the definitions, plus one.
	AUTO_FREE uint32_t *wanted = must_zalloc(lookups->count, sizeof(*wanted));
	AUTO_BUFFER struct buffer name = { 0 };
	for (size_t i = 0; i < lookups->count; i++) {
		const char *symbol = lookups->items[i].symbol;
		name.count = 0;
		if (i && symbol == lookups->items[i - 1].symbol)
			wanted[i] = wanted[i - 1];
		else if (symbol && lean_symbol_definition(&name, symbol))
			wanted[i] = lean_definitions_add(&definitions, buffer_text(&name)) + 1;
	}
	if (definitions.list.count)
		search_linked_modules(binary, &folders, &definitions);
	for (size_t i = 0; i < lookups->count; i++) {
		const struct lean_definition *found =
			wanted[i] ? &definitions.list.items[wanted[i] - 1] : NULL;
		if (found && found->file)
			set_line(lookups, &lookups->items[i],
				 lookups_keep(lookups, string_copy(found->file)), found->line);
	}
}
