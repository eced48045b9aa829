#include <ctype.h>

#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/native.h"

// Steps over a bracketed group. The arrow of a Rust function type closes nothing.
static const char *skip_group(const char *at, char open, char close)
{
	for (size_t depth = 0; *at; at++) {
		if (at[0] == '-' && at[1] == '>')
			at++;
		else if (*at == open)
			depth++;
		else if (*at == close && --depth == 0)
			return at + 1;
	}
	return at;
}

static void drop_scope_mark(struct buffer *out, size_t start)
{
	if (out->count >= start + 2 && text_ends_with(buffer_text(out), "::"))
		out->count -= 2;
}

// The length of `operator<<` and the like, whose brackets do not nest; 0 for anything else.
static size_t operator_length(const char *at)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", "<<", "<=", "<", "->" };
	if (!text_starts_with(at, "operator"))
		return 0;
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (text_starts_with(at + strlen("operator"), signs[i]))
			return strlen("operator") + strlen(signs[i]);
	return 0;
}

static bool is_closure(const char *at)
{
	// clang calls an unnamed lambda $_N.
	return text_starts_with(at, "::{lambda") || text_starts_with(at, "::$_") ||
	       text_starts_with(at, "::{{closure}}") || text_starts_with(at, "::{closure") ||
	       text_starts_with(at, "::{shim");
}

static void fold_cxx(struct buffer *out, const char *at)
{
	size_t start = out->count;
	while (*at && !is_closure(at)) {
		size_t verbatim = operator_length(at);
		if (text_starts_with(at, "(anonymous namespace)"))
			verbatim = strlen("(anonymous namespace)");
		if (verbatim) {
			buffer_add(out, at, verbatim);
			at += verbatim;
		} else if (*at == '<') {
			at = skip_group(at, '<', '>');
		} else if (*at == '(') {
			at = skip_group(at, '(', ')');
			at += text_starts_with(at, " const") ? strlen(" const") : 0;
		} else if (text_starts_with(at, "[abi:")) {
			at = skip_group(at, '[', ']');
		} else {
			buffer_add_char(out, *at++);
		}
	}
	while (out->count > start && out->items[out->count - 1] == ' ')
		out->count--;
}

// In `<Vec<T> as Drop>::drop` the outer brackets name an impl, and stay.
static void fold_rust(struct buffer *out, const char *at)
{
	size_t start = out->count;
	for (const char *name = at; *at && !is_closure(at);) {
		bool arguments = *at == '<' && at > name && !text_starts_with(at, "<impl ") &&
				 (isalnum((uint8_t)at[-1]) || at[-1] == '_' || at[-1] == ':');
		if (arguments) {
			drop_scope_mark(out, start);
			at = skip_group(at, '<', '>');
		} else {
			buffer_add_char(out, *at++);
		}
	}
}

// A Lean label is an optional [tag], a name, and after the next space only remarks.
static void fold_lean(struct buffer *out, const char *name)
{
	const char *end = name[0] == '[' && strchr(name, ' ') ? strchr(name, ' ') + 1 : name;
	while (*end && *end != ' ') {
		const char *close = text_starts_with(end, "«") ? strstr(end, "»") : NULL;
		end = close ? close : end + 1;
	}
	buffer_add(out, name, end - name);
}

void fold_name(struct buffer *out, const char *symbol, const char *name)
{
	size_t start = out->count;
	AUTO_BUFFER struct buffer scratch = { 0 };
	bool demangled = !text_equal(symbol, name) && strlen(symbol) <= DEMANGLE_MAX_SYMBOL;
	if (!*symbol || strchr(symbol, '@'))
		buffer_add_text(out, name);
	else if (!demangled && strchr(name, '<'))
		fold_cxx(out, name); // debug information without linkage names
	else if (!demangled)
		buffer_add(out, name, strcspn(name, "."));
	else if (rust_name(&scratch, symbol))
		fold_rust(out, name);
	else if (cxx_name(&scratch, symbol, false))
		fold_cxx(out, buffer_text(&scratch));
	else
		fold_lean(out, name);
	if (out->count == start)
		buffer_add_text(out, name);
}
