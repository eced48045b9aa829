#include "symbols/jit_symbols.h"

#include "base/text.h"

enum { DUMP_MAGIC = 0x4a695444, CODE_LOADED = 0, CODE_MOVED = 1, RECORD_HEADER_SIZE = 16 };

bool path_is_jitdump(const char *path)
{
	return text_starts_with(path_base_name(path), "jit-") && text_ends_with(path, ".dump");
}

void jit_symbols_add(struct jit_symbols *symbols, uint64_t start, uint64_t size, const char *name)
{
	if (size && *name)
		array_push(&symbols->list,
			   (struct jit_symbol){ start, size, intern_text(&symbols->names, name) });
}

void jit_symbols_read_map(struct jit_symbols *symbols, char *text)
{
	// A last line without a line feed is skipped, as it is still being written.
	for (char *line; (line = strsep(&text, "\n")) && text;) {
		line[strcspn(line, "\r")] = '\0';
		line += text_starts_with(line, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
		uint64_t start = strtoull(line, &line, 16);
		uint64_t size = strtoull(line, &line, 16);
		jit_symbols_add(symbols, start, size, line + strspn(line, " \t"));
	}
}

void jit_symbols_read_dump(struct jit_symbols *symbols, struct cursor dump)
{
	struct cursor header = dump;
	if (cursor_u32(&header) != DUMP_MAGIC)
		return;
	cursor_u32(&header); // the version
	cursor_bytes(&dump, cursor_u32(&header));
	AUTO(map_release) struct map name_by_index = { 0 };
	while (cursor_left(&dump)) {
		uint32_t kind = cursor_u32(&dump);
		size_t length = (size_t)cursor_u32(&dump) - RECORD_HEADER_SIZE;
		cursor_u64(&dump); // the time
		struct cursor body = cursor_over(cursor_bytes(&dump, length), length);
		// Skip the process id, the thread id and a second copy of the address; for a move,
		// the old address too.
		cursor_bytes(&body, (kind == CODE_MOVED ? 3 : 2) * sizeof(uint64_t));
		uint64_t start = cursor_u64(&body);
		uint64_t size = cursor_u64(&body);
		uint64_t index = cursor_u64(&body);
		if (body.overrun || kind > CODE_MOVED)
			continue;
		uint32_t name = kind == CODE_LOADED
					? intern_text(&symbols->names, cursor_text(&body))
					: map_get(&name_by_index, index);
		if (name)
			*map_slot(&name_by_index, index) = name;
		jit_symbols_add(symbols, start, size, intern_get(&symbols->names, name).bytes);
	}
}

void jit_symbols_release(struct jit_symbols *symbols)
{
	free(symbols->list.items);
	intern_release(&symbols->names);
}

void find_jit_symbols(const struct jit_symbols *symbols, struct lookups *lookups)
{
	// The recording identifies a function by its start address, but JIT functions may reuse
	// one. So each name takes as its start the first looked-up address that lies in it.
	AUTO(map_release) struct map first_with = { 0 };
	AUTO_FREE uint32_t *names = must_zalloc(lookups->count, sizeof(*names));
	AUTO_FREE bool *reused = must_zalloc(lookups->count, sizeof(*reused));
	array_for_each (symbol, &symbols->list) {
		struct lookup_range range = lookups_within(lookups, symbol->start, symbol->size);
		array_for_each (lookup, &range) {
			size_t i = lookup - lookups->items;
			reused[i] |= names[i] && names[i] != symbol->name;
			names[i] = symbol->name;
		}
	}
	for (size_t i = 0; i < lookups->count; i++) {
		if (!names[i])
			continue;
		struct lookup *lookup = &lookups->items[i];
		uint32_t *first = map_slot(&first_with, map_pair(names[i], reused[i]));
		*first = *first ?: i + 1;
		lookup->start = lookups->items[*first - 1].address;
		lookup->size = 1;
		lookup->symbol = intern_get(&symbols->names, names[i]).bytes;
		if (reused[i])
			lookup->symbol =
				lookups_keep(lookups, string_format("%s [or earlier code there]",
								    lookup->symbol));
	}
}
