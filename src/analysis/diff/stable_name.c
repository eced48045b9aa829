#include "analysis/diff/stable_name.h"

#include "base/text.h"
#include "demangle/demangle.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum { HASH_LENGTH = 16 };

// The length of the build-specific text (a hash, clone suffix, symbol version or list of folded
// functions) that starts at `at`, or 0.
static size_t moving_part(const char *at)
{
	if (text_starts_with(at, " [clone .") || text_starts_with(at, " (.llvm."))
		return strcspn(at, "])") + (strpbrk(at, "])") != NULL);
	if (text_starts_with(at, SHARED_CODE_MARK))
		return strlen(at);
	if (*at == '#' && strspn(at + 1, DIGITS))
		return 1 + strspn(at + 1, DIGITS);
	if (text_starts_with(at, "::h") && strspn(at + 3, HEX_DIGITS) == HASH_LENGTH)
		return 3 + HASH_LENGTH;
	size_t hash = *at == '[' ? strspn(at + 1, HEX_DIGITS) : 0;
	if (hash >= HASH_LENGTH - 2 && at[hash + 1] == ']')
		return hash + 2;
	return text_starts_with(at, "@@") || text_starts_with(at, "@GLIBC") ? strlen(at) : 0;
}

static bool is_compiler_suffix(const char *word)
{
	static const char *const suffixes[] = { "cold",	      "part",	"isra",
						"constprop",  "llvm",	"lto_priv",
						"localalias", "__uniq", "specialized" };
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (text_equal(word, suffixes[i]))
			return true;
	return *word && !word[strspn(word, DIGITS)];
}

const char *stable_function_name(const char *name, struct buffer *out)
{
	out->count = 0;
	for (const char *at = name; *at;) {
		size_t skipped = at > name ? moving_part(at) : 0;
		// Clang's lambdas are $_0, $_1 and so on.
		if (at > name + 1 && at[-2] == '$' && at[-1] == '_')
			skipped = strspn(at, DIGITS) ?: skipped;
		if (skipped)
			at += skipped;
		else
			buffer_add_char(out, *at++);
	}
	for (const char *dot; (dot = strrchr(buffer_text(out), '.')) && dot > out->items &&
			      is_compiler_suffix(dot + 1);)
		out->count = dot - out->items - (dot[-1] == ' ');
	return buffer_text(out);
}

const char *stable_module_name(const char *name, struct buffer *out)
{
	const char *end = strstr(name, ".so") ?: name + strlen(name);
	if (end - name > HASH_LENGTH && end[-HASH_LENGTH - 1] == '-' &&
	    strspn(end - HASH_LENGTH, HEX_DIGITS) == HASH_LENGTH)
		end -= HASH_LENGTH + 1;
	out->count = 0;
	buffer_add(out, name, end - name);
	return buffer_text(out);
}
