#include "workflow/lakefile.h"

#include "base/text.h"

#define BLANKS " \t"

bool lakefile_exists(const char *folder)
{
	AUTO_FREE char *lean = string_format("%s/lakefile.lean", folder);
	AUTO_FREE char *toml = string_format("%s/lakefile.toml", folder);
	return access(lean, F_OK) == 0 || access(toml, F_OK) == 0;
}

// Steps over blanks and `word`, if that comes next.
static bool accept_word(const char **at, const char *word)
{
	const char *start = *at + strspn(*at, BLANKS);
	if (!text_starts_with(start, word))
		return false;
	*at = start + strlen(word);
	return true;
}

static char *read_name(const char *at, bool is_lean)
{
	const char *end = NULL;
	if (accept_word(&at, "«"))
		end = strstr(at, "»");
	else if (accept_word(&at, "\"") || accept_word(&at, "'"))
		end = strchr(at, at[-1]);
	// In Lean, a quoted name with a dot is one part, and Lake wants it quoted too.
	if (end)
		return string_format(is_lean && memchr(at, '.', end - at) ? "«%.*s»" : "%.*s",
				     (int)(end - at), at);
	at += strspn(at, BLANKS);
	return string_copy_n(at, strcspn(at, BLANKS "{"));
}

void lakefile_targets(const char *folder, const char *kind, struct string_list *out)
{
	AUTO_FREE char *lean = string_format("%s/lakefile.lean", folder);
	AUTO_FREE char *toml = string_format("%s/lakefile.toml", folder);
	AUTO_BUFFER struct buffer text = { 0 };
	if (buffer_read_file(&text, lean) != 0)
		buffer_read_file(&text, toml);
	for (char *comment = buffer_text(&text), *end;
	     (comment = strstr(comment, "/-")) && (end = strstr(comment + 2, "-/"));)
		memset(comment, ' ', end + 2 - comment);
	bool in_table = false;
	char *rest = buffer_text(&text);
	for (const char *line; (line = strsep(&rest, "\r\n"));) {
		accept_word(&line, UTF8_BOM);
		if (accept_word(&line, "@[") && strchr(line, ']'))
			line = strchr(line, ']') + 1;
		if (accept_word(&line, "["))
			in_table = accept_word(&line, "[") && accept_word(&line, kind) &&
				   accept_word(&line, "]");
		else if (in_table ? accept_word(&line, "name") && accept_word(&line, "=")
				  : accept_word(&line, kind) && strspn(line, BLANKS))
			array_push(out, read_name(line, !in_table));
	}
}
