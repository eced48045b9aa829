#include "symbols/lean_definitions.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/text.h"

struct source_lines {
	const char **items;
	size_t count, capacity;
};

static void add_wish(struct lean_definitions *definitions, const char *name, size_t size,
		     bool is_local)
{
	uint32_t *first = map_slot(&definitions->first_wish, XXH3_64bits(name, size));
	struct lean_wish wish = { definitions->list.count - 1, *first, is_local };
	*first = array_push(&definitions->wishes, wish) + 1;
}

uint32_t lean_definitions_add(struct lean_definitions *definitions, const char *name)
{
	uint32_t text = intern_text(&definitions->texts, name);
	uint32_t *known = map_slot(&definitions->by_name, text);
	if (*known)
		return *known - 1;
	name = intern_get(&definitions->texts, text).bytes;
	*known = array_push(&definitions->list, (struct lean_definition){ name }) + 1;
	add_wish(definitions, name, strlen(name), false);

	// A `let rec` may have no entry of its own, and may be private in a public definition.
	const char *dot = strrchr(name, '.');
	const char *mark = text_starts_with(name, "_private.") ? strstr(name, ".0.") : NULL;
	if (dot)
		add_wish(definitions, name, dot - name, true);
	if (mark && mark + strlen(".0.") < dot)
		add_wish(definitions, mark + strlen(".0."), dot - mark - strlen(".0."), true);
	return *known - 1;
}

static uint32_t first_wish_for(const struct lean_definitions *definitions,
			       const struct ilean_declaration *declaration)
{
	return map_get(&definitions->first_wish,
		       XXH3_64bits(declaration->name, declaration->name_size));
}

bool lean_definitions_read(struct lean_definitions *definitions, const char *ilean_path)
{
	ilean_read(ilean_path, &definitions->ilean);
	array_for_each (declaration, &definitions->ilean.declarations)
		if (first_wish_for(definitions, declaration))
			return true;
	return false;
}

// NULL if the source has no such place.
static const char *text_at(const struct source_lines *lines, struct ilean_position position)
{
	if (position.line >= lines->count)
		return NULL;
	const char *at = lines->items[position.line];
	for (uint32_t column = 0, c; column < position.column;) {
		size_t length = *at && *at != '\n' ? utf8_decode(at, &c) : 0;
		if (!length)
			return NULL;
		at += length;
		column += c > 0xffff ? 2 : 1; // columns count units of UTF-16
	}
	return at;
}

static bool is_word_byte(char c)
{
	return isalnum((uint8_t)c) || (c && strchr("_'!?", c));
}

static bool is_whole_word(const char *line, const char *start, const char *end)
{
	return (start == line || !is_word_byte(start[-1])) && !is_word_byte(*end);
}

static bool ends_with_parts(const char *name, const char *parts, size_t size)
{
	size_t length = strlen(name);
	return size && size <= length && memcmp(name + length - size, parts, size) == 0 &&
	       (size == length || name[length - size - 1] == '.');
}

// Whether the range starts and ends with the code of its first and last lines.
static bool fills_its_lines(const struct source_lines *lines,
			    const struct ilean_declaration *declaration)
{
	const char *start = text_at(lines, declaration->start);
	const char *end = text_at(lines, declaration->end);
	if (!start || !end || start >= end || isspace((uint8_t)end[-1]))
		return false;
	const char *first_line = lines->items[declaration->start.line];
	end += strspn(end, " \r");
	return start == first_line + strspn(first_line, " ") &&
	       (!*end || *end == '\n' || text_starts_with(end, "--"));
}

static bool is_borne_out(const struct source_lines *lines,
			 const struct ilean_declaration *declaration, const char *name)
{
	const char *start = text_at(lines, declaration->name_start);
	const char *end = text_at(lines, declaration->name_end);
	if (!start || !end || start >= end ||
	    declaration->name_start.line < declaration->start.line ||
	    declaration->name_end.line > declaration->end.line ||
	    !is_whole_word(lines->items[declaration->name_start.line], start, end))
		return false;
	if (text_starts_with(start, "_root_.") && start + strlen("_root_.") < end)
		start += strlen("_root_.");
	if (ends_with_parts(name, start, end - start))
		return true;
	// Lean makes up the names of instances, initializers, and the rules of macros and tactics.
	bool is_made_up = (text_starts_with(start, "instance") && strstr(name, "inst")) ||
			  strstr(name, "_aux_") || strstr(name, "._@.");
	return is_made_up && fills_its_lines(lines, declaration);
}

static const char *find_word(const char *line, const char *from, const char *word)
{
	const char *end = strchrnul(from, '\n');
	size_t size = strlen(word);
	for (const char *at = from; size && (at = memmem(at, end - at, word, size)); at++)
		if (is_whole_word(line, at, at + size))
			return at;
	return NULL;
}

// The line of `let rec WORD` in a declaration, counted from 1; or 0.
static uint32_t line_of_local(const struct source_lines *lines,
			      const struct ilean_declaration *declaration, const char *word)
{
	for (uint32_t i = declaration->name_start.line;
	     i <= declaration->end.line && i < lines->count; i++) {
		const char *keyword = find_word(lines->items[i], lines->items[i], "let rec");
		if (!keyword)
			continue;
		const char *at = keyword + strlen("let rec");
		at += strspn(at, " ");
		if (text_starts_with(at, "@["))
			at += strcspn(at, "]\n");
		at += strspn(at, "] ");
		if (find_word(lines->items[i], at, word) == at)
			return i + 1;
	}
	return 0;
}

static void settle(struct lean_definition *definition, const char *file, uint32_t line)
{
	definition->is_ambiguous |=
		definition->file && (definition->file != file || definition->line != line);
	definition->file = definition->is_ambiguous ? NULL : file;
	definition->line = definition->is_ambiguous ? 0 : line;
}

void lean_definitions_confirm(struct lean_definitions *definitions, const char *source_path,
			      const char *source)
{
	const char *file =
		intern_get(&definitions->texts, intern_text(&definitions->texts, source_path))
			.bytes;
	AUTO_ARRAY struct source_lines lines = { 0 };
	array_push(&lines, text_after_bom(source));
	for (const char *at = source; (at = strchr(at, '\n'));)
		array_push(&lines, ++at);
	array_for_each (declaration, &definitions->ilean.declarations) {
		uint32_t id = first_wish_for(definitions, declaration);
		if (!id)
			continue;
		AUTO_FREE char *name = string_copy_n(declaration->name, declaration->name_size);
		if (!is_borne_out(&lines, declaration, name))
			continue;
		for (; id; id = definitions->wishes.items[id - 1].next) {
			const struct lean_wish *wish = &definitions->wishes.items[id - 1];
			struct lean_definition *definition =
				&definitions->list.items[wish->definition];
			uint32_t line = wish->is_local
						? line_of_local(&lines, declaration,
								strrchr(definition->name, '.') + 1)
						: declaration->name_start.line + 1;
			if (line)
				settle(definition, file, line);
		}
	}
}

void lean_definitions_release(struct lean_definitions *definitions)
{
	free(definitions->list.items);
	free(definitions->wishes.items);
	intern_release(&definitions->texts);
	map_release(&definitions->by_name);
	map_release(&definitions->first_wish);
	ilean_release(&definitions->ilean);
}
