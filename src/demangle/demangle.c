#include "demangle/demangle.h"

#include <ctype.h>

#include "base/text.h"
#include "demangle/lean.h"
#include "demangle/native.h"
#include "demangle/rust.h"

// The function that initializes a unit's variables is named after one of its symbols.
static bool initializer_name(struct buffer *out, const char *symbol)
{
	static const char prefix[] = "_GLOBAL__sub_I_";
	AUTO_BUFFER struct buffer name = { 0 };
	if (!text_starts_with(symbol, prefix) || !cxx_name(&name, symbol + strlen(prefix), true))
		return false;
	buffer_format(out, "%s%s", prefix, buffer_text(&name));
	return true;
}

bool demangle(struct buffer *out, const char *symbol, bool allow_lean)
{
	if (strlen(symbol) > DEMANGLE_MAX_SYMBOL)
		return false;
	// Suffixes such as @plt and @@GLIBCXX_3.4 come from the linker, whatever the language.
	const char *suffix = strchrnul(symbol, '@');
	AUTO_FREE char *bare = string_copy_n(symbol, suffix - symbol);
	if (!rust_name(out, bare) && !cxx_name(out, bare, true) && !initializer_name(out, bare) &&
	    !(allow_lean && lean_name(out, bare)))
		return false;
	buffer_add_text(out, suffix);
	return true;
}

static bool is_symbol_byte(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '.' || c == '$';
}

// In running text `l_foo.c` is a file, not a symbol with a compiler's suffix.
static bool looks_like_file_name(const char *word)
{
	const char *dot = strrchr(word, '.');
	if (!dot || word[0] == '_' || isdigit((uint8_t)dot[1]))
		return false;
	return !text_equal(dot, ".cold") && !text_equal(dot, ".localalias");
}

static void add_word(struct buffer *out, const char *word, size_t size)
{
	size_t start = 0;
	size_t end = size;
	while (end && word[end - 1] == '.')
		end--;
	while (start < end && (word[start] == '.' || word[start] == '$'))
		start++;
	buffer_add(out, word, start);
	AUTO_FREE char *symbol = string_copy_n(word + start, end - start);
	if (!demangle(out, symbol, !looks_like_file_name(symbol)))
		buffer_add_text(out, symbol);
	buffer_add(out, word + end, size - end);
}

void demangle_text(struct buffer *out, const char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		size_t end = at;
		while (end < size && is_symbol_byte(text[end]))
			end++;
		if (end == at)
			buffer_add_char(out, text[end++]);
		else
			add_word(out, text + at, end - at);
		at = end;
	}
}

size_t demangle_unfinished_size(const char *text, size_t size)
{
	size_t length = 0;
	while (length < size && is_symbol_byte(text[size - 1 - length]))
		length++;
	// If the word is already too long for a symbol, hold back only enough of it that it is
	// still too long when the rest arrives.
	return MIN(length, (size_t)DEMANGLE_MAX_SYMBOL + 1);
}

bool symbol_proves_lean(const char *symbol)
{
	static const char *const runtime[] = {
		"lean_alloc_", "lean_apply_", "lean_box",   "lean_ctor_", "lean_dec",
		"lean_del",    "lean_inc",    "lean_init",  "lean_io_",	  "lean_mark_",
		"lean_mk_",    "lean_nat_",   "_lean_main",
	};
	static const char *const generated[] = { "___boxed", "___redArg", "___rarg", "___lam__" };
	if (symbol[0] != 'l' && symbol[0] != '_')
		return false;
	if (text_starts_with(symbol, "l_") || text_starts_with(symbol, "lp_")) {
		for (size_t i = 0; i < COUNT_OF(generated); i++)
			if (strstr(symbol, generated[i]))
				return true;
	} else if (text_starts_with(symbol + (symbol[0] == '_'), "lean_")) {
		for (size_t i = 0; i < COUNT_OF(runtime); i++)
			if (text_starts_with(symbol, runtime[i]))
				return true;
	}
	return false;
}
