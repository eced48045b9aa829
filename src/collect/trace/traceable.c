#include "collect/trace/traceable.h"

#include <inttypes.h>

#include "base/text.h"
#include "elf/symtab.h"

enum { ROW_SIZE = 32, RELATIVE_VERSION = 2, SHORTEST_SLED = 11 };
enum { XRAY_ENTRY, XRAY_EXIT, XRAY_TAIL_EXIT, XRAY_LOGGING_ENTRY, XRAY_EVENT, XRAY_TYPED_EVENT };

static uint32_t add_function(struct traceable *traceable, uint64_t address)
{
	uint32_t *known = map_slot(&traceable->function_at, address);
	if (!*known)
		*known = array_push(&traceable->functions, (struct traceable_function){ address }) +
			 1;
	return *known - 1;
}

static void read_sleds(const struct binary *binary, const struct section *table,
		       struct traceable *out)
{
	static const enum trace_kind kinds[] = { TRACE_ENTRY, TRACE_EXIT, TRACE_TAIL_EXIT,
						 TRACE_ENTRY };
	for (uint64_t at = 0; table->header.sh_size - at >= ROW_SIZE; at += ROW_SIZE) {
		struct cursor row = cursor_over(table->bytes + at, ROW_SIZE);
		// Each address is relative to the field that holds it.
		uint64_t sled = table->header.sh_addr + at + cursor_u64(&row);
		uint64_t function = table->header.sh_addr + at + sizeof(sled) + cursor_u64(&row);
		uint8_t kind = cursor_u8(&row);
		cursor_u8(&row);
		uint8_t version = cursor_u8(&row);
		struct cursor code = binary_code_at(binary, sled);
		if (kind == XRAY_EVENT || kind == XRAY_TYPED_EVENT)
			continue;
		if (version != RELATIVE_VERSION || kind >= COUNT_OF(kinds) ||
		    cursor_left(&code) < SHORTEST_SLED)
			out->unknown_sleds++;
		else
			array_push(&out->sleds,
				   (struct sled){ sled, add_function(out, function), kinds[kind] });
	}
}

const char *binary_links(const struct binary *binary, const char *const *names, bool defines)
{
	for (struct symbol_walk walk = symbol_walk_init(binary); symbol_walk_next(&walk);) {
		if (walk.table.header.sh_type != SHT_DYNSYM ||
		    (walk.symbol.st_shndx != SHN_UNDEF) != defines)
			continue;
		const char *symbol = symbol_walk_name(&walk);
		for (const char *const *name = names; *name; name++)
			if (text_equal(symbol, *name))
				return *name;
	}
	return NULL;
}

static int by_address_and_kind(const void *left, const void *right)
{
	const struct sled *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->kind, b->kind);
}

void traceable_find(const struct binary *binary, struct traceable *out)
{
	static const char hook[] = "__cyg_profile_func_enter";
	*out = (struct traceable){ 0 };
	for (struct section section = { 0 }; binary_next_section(binary, &section);)
		if (text_equal(section.name, "xray_instr_map"))
			read_sleds(binary, &section, out);
	// A linker that folds equal functions into one leaves the rows of all.
	array_sort(&out->sleds, by_address_and_kind);
	size_t distinct = 0;
	array_for_each (sled, &out->sleds)
		if (!distinct || out->sleds.items[distinct - 1].address != sled->address)
			out->sleds.items[distinct++] = *sled;
	out->sleds.count = distinct;
	struct section names;
	out->calls_hooks = binary_find_section(binary, ".dynstr", &names) &&
			   memmem(names.bytes, names.header.sh_size, hook, sizeof(hook)) &&
			   binary_links(binary, (const char *const[]){ hook, NULL }, false);
}

struct judging {
	struct traceable *traceable;
	const struct function_filter *filter;
	bool adds_all;
};

static void judge_symbol(void *context, struct function_name name)
{
	const struct judging *judging = context;
	struct traceable *traceable = judging->traceable;
	if (name.is_indirect) {
		array_push(&traceable->indirect, name);
		return;
	}
	if (judging->adds_all)
		add_function(traceable, name.address);
	uint32_t known = map_get(&traceable->function_at, name.address);
	if (!known)
		return;
	struct traceable_function *function = &traceable->functions.items[known - 1];
	bool was_chosen = function->verdict.is_chosen;
	function_filter_judge(judging->filter, name.symbol, &function->verdict);
	if (!function->symbol || function->verdict.is_chosen != was_chosen)
		function->symbol = name.symbol;
}

char *nameless_function(const struct binary *binary, uint64_t address)
{
	return string_format("%s+0x%" PRIx64, path_base_name(binary->path), address);
}

void traceable_judge(struct traceable *traceable, struct binary *binary,
		     const struct function_filter *filter, bool adds_all)
{
	function_names_visit(binary, judge_symbol,
			     &(struct judging){ traceable, filter, adds_all });
	array_for_each (function, &traceable->functions) {
		if (function->symbol)
			continue;
		AUTO_FREE char *name = nameless_function(binary, function->address);
		function_filter_judge(filter, name, &function->verdict);
	}
}

struct verdict traceable_verdict(const struct traceable *traceable, const struct binary *binary,
				 const struct function_filter *filter, uint64_t address)
{
	uint32_t known = map_get(&traceable->function_at, address);
	if (known)
		return traceable->functions.items[known - 1].verdict;
	struct verdict verdict = { 0 };
	AUTO_FREE char *name = nameless_function(binary, address);
	function_filter_judge(filter, name, &verdict);
	return verdict;
}

struct verdict traceable_verdict_of_choice(const struct traceable *traceable,
					   const struct function_filter *filter, uint64_t resolver)
{
	struct verdict verdict = { 0 };
	array_for_each (name, &traceable->indirect)
		if (name->address == resolver)
			function_filter_judge(filter, name->symbol, &verdict);
	return verdict;
}

size_t traceable_kept(const struct traceable *traceable, const struct function_filter *filter)
{
	size_t kept = 0;
	array_for_each (function, &traceable->functions)
		kept += function_filter_keeps(filter, function->verdict);
	return kept;
}

void traceable_release(struct traceable *traceable)
{
	free(traceable->functions.items);
	free(traceable->indirect.items);
	free(traceable->sleds.items);
	map_release(&traceable->function_at);
}
