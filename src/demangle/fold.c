#include <ctype.h>

#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/lean.h"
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
	       text_starts_with(at, "::{closure") || text_starts_with(at, "::{shim");
}

// Steps over the @module or @module:partition after a name that belongs to a C++20 module.
static const char *skip_module(const char *at)
{
	do
		at++;
	while (isalnum((uint8_t)*at) || (uint8_t)*at >= 0x80 || *at == '_' || *at == '.' ||
	       (*at == ':' && at[1] != ':'));
	return at;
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
		} else if (*at == '@') {
			at = skip_module(at);
		} else {
			buffer_add_char(out, *at++);
		}
	}
	while (out->count > start && out->items[out->count - 1] == ' ')
		out->count--;
}

// Whether the bracket opens an implementation, as in `Vec<T>::<as Drop>::drop`, and not a list of
// generic arguments.
static bool opens_implementation(const char *at)
{
	const char *self = at + 1 + strspn(at + 1, "&*constmudy ");
	return text_starts_with(at, "<impl ") || text_starts_with(at, "<as ") ||
	       text_starts_with(at, "<for ") || text_starts_with(self, "Self as ");
}

static void fold_rust(struct buffer *out, const char *at)
{
	size_t start = out->count;
	for (const char *name = at; *at && !is_closure(at);) {
		bool arguments = *at == '<' && at > name && !opens_implementation(at) &&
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

// Whether it has a list of parameters. The parenthesis of a Lean label follows a space.
static bool has_signature(const char *name)
{
	const char *parenthesis = strchr(name, '(');
	return parenthesis && (parenthesis == name || parenthesis[-1] != ' ' ||
			       text_starts_with(parenthesis, "(anonymous namespace)"));
}

void fold_name(struct buffer *out, const char *symbol, const char *marked_name)
{
	size_t start = out->count;
	const char *mark = strstr(marked_name, SHARED_CODE_MARK);
	AUTO_FREE char *unmarked = mark ? string_copy_n(marked_name, mark - marked_name) : NULL;
	const char *name = unmarked ?: marked_name;
	AUTO_BUFFER struct buffer scratch = { 0 };
	bool demangled = !text_equal(symbol, name) && strlen(symbol) <= DEMANGLE_MAX_SYMBOL;
	if (!*symbol || strchr(symbol, '@'))
		buffer_add_text(out, name);
	else if (!demangled && !strchr(name, '<'))
		buffer_add(out, name, strcspn(name, "."));
	else if (demangled && rustc_name(&scratch, symbol))
		fold_rust(out, name);
	else if (demangled && cxx_name(&scratch, symbol, false))
		fold_cxx(out, buffer_text(&scratch));
	else if (!demangled || (has_signature(name) && !lean_name(&scratch, symbol)))
		fold_cxx(out, name); // from debug information that has no mangled name
	else
		fold_lean(out, name);
	if (out->count == start)
		buffer_add_text(out, name);
}
