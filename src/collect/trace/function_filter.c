#include "collect/trace/function_filter.h"

#include <ctype.h>
#include <xxhash.h>

#include "analysis/profile/selection.h"
#include "base/encoding.h"
#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/likeness.h"
#include "demangle/rust.h"

static uint64_t hash_of(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

struct error *function_filter_add_pattern(struct function_filter *filter, const char *pattern,
					  bool skips)
{
	regex_t compiled;
	struct error *err = pattern_compile(pattern, &compiled);
	filter->digest += hash_of(pattern) * (skips ? 3 : 5);
	if (!err && skips)
		array_push(&filter->skip, compiled);
	else if (!err)
		array_push(&filter->only, compiled);
	return err;
}

static char *skip_blanks(char *text)
{
	return text + strspn(text, " \t");
}

// nm prints an address, perhaps a size, and a letter before each name.
static char *skip_nm_columns(char *line)
{
	enum { SHORTEST_NUMBER = 8 };
	for (size_t digits; (digits = strspn(line, "0123456789abcdefABCDEF")) >= SHORTEST_NUMBER &&
			    isblank(line[digits]);)
		line = skip_blanks(line + digits);
	return *line && isblank(line[1]) ? skip_blanks(line + 1) : line;
}

static void add_line(struct function_filter *filter, char *line)
{
	line = skip_blanks(line + (text_after_bom(line) - line));
	size_t length = 0;
	while (line[length] && (line[length] != '#' || (length && !isblank(line[length - 1]))))
		length++;
	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	line[length] = '\0';
	line = skip_nm_columns(line);
	line[strcspn(line, "@\t")] = '\0';
	if (!*line || map_get(&filter->listed, hash_of(line)))
		return;
	*map_slot(&filter->listed, hash_of(line)) = true;
	filter->digest += hash_of(line);
}

struct error *function_filter_add_list(struct function_filter *filter, const char *path)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	int os_code = buffer_read_file(&contents, path);
	if (os_code)
		return error_os(os_code, "cannot read the list of functions %s", path);
	struct error *err = narrow_text(&contents, path);
	if (err)
		return err;
	char *rest = buffer_text(&contents);
	const char *problem = NULL;
	if (strlen(rest) != contents.count)
		problem =
			text_equal(rest, "sf") ? "is in sftrace's own format" : "is not UTF-8 text";
	size_t before = filter->listed.count;
	for (char *line; !problem && (line = strsep(&rest, "\r\n"));)
		add_line(filter, line);
	if (!problem && !before && !filter->listed.count)
		problem = "names no function";
	filter->has_list = true;
	return problem ? error_advise(error_new("the list %s %s", path, problem),
				      "make one with: sear filter -p BINARY -r REGEX -o FILE")
		       : NULL;
}

void function_filter_release(struct function_filter *filter)
{
	array_for_each (pattern, &filter->only)
		regfree(pattern);
	array_for_each (pattern, &filter->skip)
		regfree(pattern);
	free(filter->only.items);
	free(filter->skip.items);
	map_release(&filter->listed);
}

static void judge_name(const struct function_filter *filter, const char *name,
		       struct verdict *verdict)
{
	verdict->is_chosen |= map_get(&filter->listed, hash_of(name));
	array_for_each (pattern, &filter->only)
		verdict->is_chosen = verdict->is_chosen || pattern_matches(pattern, name);
	array_for_each (pattern, &filter->skip)
		verdict->is_skipped = verdict->is_skipped || pattern_matches(pattern, name);
}

void function_filter_judge(const struct function_filter *filter, const char *symbol,
			   struct verdict *verdict)
{
	if (!function_filter_is_set(filter))
		return;
	verdict->is_trigger |= filter->trigger && symbol_is_called(symbol, filter->trigger);
	judge_name(filter, symbol, verdict);
	AUTO_BUFFER struct buffer name = { 0 };
	if (demangle(&name, symbol, true))
		judge_name(filter, buffer_text(&name), verdict);
	name.count = 0;
	if (strlen(symbol) <= DEMANGLE_MAX_SYMBOL && rust_name_by_trait(&name, symbol))
		judge_name(filter, buffer_text(&name), verdict);
}
