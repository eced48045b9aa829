#include "symbols/shared_code.h"

#include "base/text.h"
#include "demangle/demangle.h"

enum { MAX_LISTED = 3, MAX_COMPARED = 1000 };

struct alias_range {
	const struct alias *items;
	size_t count;
};

static int by_start_and_symbol(const void *left, const void *right)
{
	const struct alias *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: strcmp(a->symbol, b->symbol);
}

static struct alias_range aliases_of(const struct lookups *lookups, const struct lookup *lookup)
{
	if (!lookups->aliases.count || !lookup->symbol)
		return (struct alias_range){ 0 };
	const struct alias *first = lookups->aliases.items;
	const struct alias *end = first + lookups->aliases.count;
	for (size_t left = lookups->aliases.count; left > 1; left -= left / 2)
		first += first[left / 2 - 1].start < lookup->start ? left / 2 : 0;
	const struct alias *last = first;
	while (last < end && last->start == lookup->start)
		last++;
	// Most functions have one symbol, perhaps from several tables. That needs no demangling.
	bool are_several = last > first && !text_equal(first->symbol, last[-1].symbol);
	return (struct alias_range){ first, are_several ? last - first : 0 };
}

static bool is_mangled(const char *symbol)
{
	return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

// C libraries give one function several names on purpose. Those are weak, or reserved by a leading
// underscore.
static bool may_be_own_function(const struct alias *alias)
{
	return alias->entry_name || is_mangled(alias->symbol) ||
	       (!alias->is_weak && alias->symbol[0] != '_');
}

// Without the suffix of a clone. The variants of a constructor then have the same name.
static void add_source_name(struct buffer *out, const char *symbol, bool allow_lean)
{
	AUTO_FREE char *bare = string_copy_n(symbol, strcspn(symbol, "."));
	bool is_legacy_rust = text_starts_with(symbol, "_ZN") && strstr(symbol, "17h");
	if (!(is_legacy_rust && demangle(out, symbol, false)) && !demangle(out, bare, allow_lean))
		buffer_add_text(out, bare);
}

// In these, the linker has turned many weak aliases into local symbols.
static bool is_c_library(const struct binary *binary)
{
	static const char *const starts[] = { "ld-", "libc.so", "libc-2", "libm.so", "libm-2" };
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (text_starts_with(path_base_name(binary->path), starts[i]))
			return true;
	return false;
}

// Without a mangled name, an entry has only the last part of the symbol.
static bool symbol_fits_entry(const char *symbol, const char *entry_symbol)
{
	AUTO_FREE char *part = string_format("%zu%s", strlen(entry_symbol), entry_symbol);
	return text_equal(symbol, entry_symbol) || (is_mangled(symbol) && strstr(symbol, part));
}

// An entry is news only if no symbol stands for it, and another function's entry has its code.
static bool entry_is_news(const struct alias *entry, struct alias_range group)
{
	bool has_other = false;
	array_for_each (alias, &group) {
		if (alias->entry_name)
			has_other |= !text_equal(alias->entry_name, entry->entry_name);
		else if (symbol_fits_entry(alias->symbol, entry->symbol))
			return false;
	}
	return has_other;
}

static void drop_needless_entries(struct lookups *lookups)
{
	AUTO_ARRAY ARRAY(struct alias) kept = { 0 };
	const struct alias *all = lookups->aliases.items;
	for (size_t first = 0, end = 0; first < lookups->aliases.count; first = end) {
		while (end < lookups->aliases.count && all[end].start == all[first].start)
			end++;
		// The work grows with the square of a group. A huge one is marked by its symbols.
		struct alias_range group = { all + first, end - first };
		array_for_each (alias, &group)
			if (!alias->entry_name ||
			    (group.count <= MAX_COMPARED && entry_is_news(alias, group)))
				array_push(&kept, *alias);
	}
	lookups->aliases.count = 0;
	array_for_each (alias, &kept)
		array_push(&lookups->aliases, *alias);
}

void find_shared_code(const struct binary *binary, struct lookups *lookups)
{
	if (is_c_library(binary))
		lookups->aliases.count = 0;
	array_sort(&lookups->aliases, by_start_and_symbol);
	drop_needless_entries(lookups);
	const struct lookup *previous = NULL;
	array_for_each (lookup, lookups) {
		if (previous && previous->start == lookup->start &&
		    previous->size == lookup->size) {
			lookup->symbol = previous->symbol;
			continue;
		}
		struct alias_range aliases = aliases_of(lookups, lookup);
		previous = aliases.count ? lookup : NULL;
		const struct scope *scope =
			aliases.count ? lookups_outermost_scope(lookups, lookup->scope) : NULL;
		AUTO_BUFFER struct buffer mark = { 0 };
		if (scope && scope->symbol && !text_equal(scope->symbol, lookup->symbol))
			add_shared_code_mark(&mark, lookups, lookup, false);
		for (size_t i = 0; mark.count && i < aliases.count; i++) {
			const char *symbol = aliases.items[i].symbol;
			if (text_equal(symbol, scope->symbol) ||
			    (symbol_fits_entry(symbol, scope->symbol) &&
			     !symbol_fits_entry(lookup->symbol, scope->symbol)))
				lookup->symbol = symbol;
		}
	}
}

void add_shared_code_mark(struct buffer *out, const struct lookups *lookups,
			  const struct lookup *lookup, bool allow_lean)
{
	struct alias_range aliases = aliases_of(lookups, lookup);
	if (!aliases.count)
		return;
	AUTO(intern_release) struct intern_table names = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };
	const char *own_name = NULL;
	bool has_entries = false;
	array_for_each (alias, &aliases) {
		has_entries |= alias->entry_name != NULL;
		if (!own_name && text_equal(alias->symbol, lookup->symbol))
			own_name = alias->entry_name;
	}
	add_source_name(&name, lookup->symbol, allow_lean);
	intern_text(&names, own_name ?: buffer_text(&name));
	bool is_own_function = false;
	array_for_each (alias, &aliases) {
		if (!may_be_own_function(alias) ||
		    (!has_entries && is_mangled(alias->symbol) != is_mangled(lookup->symbol)))
			continue;
		is_own_function |= text_equal(alias->symbol, lookup->symbol);
		name.count = 0;
		if (alias->entry_name)
			buffer_add_text(&name, alias->entry_name);
		else
			add_source_name(&name, alias->symbol, allow_lean);
		// GCC adds the symbol that an older ABI had for the function, which may be
		// malformed.
		if (!is_mangled(buffer_text(&name)))
			intern_text(&names, buffer_text(&name));
	}
	// Entry 0 is the empty string, and entry 1 the function's own name.
	if (!is_own_function || intern_count(&names) <= 2)
		return;
	size_t others = intern_count(&names) - 2;
	for (size_t i = 0; i < MIN(others, MAX_LISTED); i++)
		buffer_format(out, "%s%s", i ? ", " : SHARED_CODE_MARK,
			      intern_get(&names, i + 2).bytes);
	if (others > MAX_LISTED)
		buffer_format(out, " and %zu more", others - MAX_LISTED);
	buffer_add_char(out, ']');
}
