#include "import/pprof_dropping.h"

#include <ctype.h>

#include "base/text.h"

// The patterns are in RE2's syntax. This passes only the part of it that POSIX reads the same, and
// that cannot keep regcomp() busy for ever.
static bool is_plain(const char *pattern)
{
	enum { MAX_LENGTH = 4096 };
	if (strlen(pattern) > MAX_LENGTH)
		return false;
	char previous = '(';
	for (const char *at = pattern; *at; at++) {
		if (*at == '\\') {
			if (!ispunct((uint8_t)*++at) || strchr("<>`'", *at))
				return false;
			previous = '.';
			continue;
		}
		const char *not_after = *at == '?' ? "(|*+?" : "(|*+?)";
		if (strchr("{^$", *at) || (strchr("*+?", *at) && strchr(not_after, previous)))
			return false;
		previous = *at;
	}
	return true;
}

static bool compile(const char *pattern, regex_t *out)
{
	return is_plain(pattern) && regcomp(out, pattern, REG_EXTENDED) == 0;
}

bool dropping_init(struct dropping *dropping, const char *drop, const char *keep)
{
	if (!*drop)
		return true;
	dropping->has_keep = *keep && compile(keep, &dropping->keep);
	dropping->has_drop = (dropping->has_keep || !*keep) && compile(drop, &dropping->drop);
	return dropping->has_drop;
}

// POSIX finds the longest match, so that one covers the name if any does.
static bool matches_whole(const regex_t *pattern, const char *name)
{
	regmatch_t match;
	return regexec(pattern, name, 1, &match, 0) == 0 && !match.rm_so && !name[match.rm_eo];
}

static size_t length_before_parameters(const char *name)
{
	const char *at = name;
	while ((at = strchr(at, '(')) && text_starts_with(at, "(anonymous namespace)"))
		at++;
	return at ? (size_t)(at - name) : strlen(name);
}

bool dropping_drops(const struct dropping *dropping, const char *function)
{
	if (!dropping->has_drop || !*function)
		return false;
	AUTO_FREE char *name = string_copy_n(function, length_before_parameters(function));
	return matches_whole(&dropping->drop, name) &&
	       !(dropping->has_keep && matches_whole(&dropping->keep, name));
}

void dropping_release(struct dropping *dropping)
{
	if (dropping->has_drop)
		regfree(&dropping->drop);
	if (dropping->has_keep)
		regfree(&dropping->keep);
}
