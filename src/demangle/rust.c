#include "demangle/rust.h"

#include <ctype.h>

#include "base/text.h"
#include "demangle/native.h"

enum { MAX_NESTING = 32 };

// The parts of `module::<impl Trait for Type>::rest`. `module` and `trait` may be empty.
struct implementation {
	char *module, *type, *trait;
	const char *rest;
	bool is_provided; // the function is the trait's own, which the type does not replace
};

static void implementation_release(struct implementation *impl)
{
	free(impl->module);
	free(impl->type);
	free(impl->trait);
}

// The first `wanted` outside angle brackets, or NULL.
static const char *find_outside_brackets(const char *at, const char *wanted)
{
	for (int depth = 0; *at; at++) {
		if (depth == 0 && *at == *wanted && text_starts_with(at, wanted))
			return at;
		if (at[0] == '-' && at[1] == '>')
			at++;
		else
			depth += (*at == '<') - (*at == '>');
	}
	return NULL;
}

// Splits `<Type as Trait>::rest`, `<Type>::rest`, `module::<impl Trait for Type>::rest` and
// `module::<impl Type>::rest`.
static bool split(const char *name, struct implementation *out)
{
	const char *module_end = *name == '<' ? name : find_outside_brackets(name, "::<impl ");
	if (!module_end)
		return false;
	bool has_module = module_end > name;
	const char *start = module_end + (has_module ? strlen("::<impl ") : 1);
	const char *end = find_outside_brackets(start, ">");
	if (!end || !text_starts_with(end, ">::"))
		return false;
	const char *word = has_module ? " for " : " as ";
	AUTO_FREE char *first = string_copy_n(start, end - start);
	const char *middle = find_outside_brackets(first, word);
	AUTO_FREE char *second = string_copy(middle ? middle + strlen(word) : "");
	if (middle)
		first[middle - first] = '\0';
	out->module = string_copy_n(name, module_end - name);
	out->trait = has_module && middle ? take(&first) : take(&second);
	out->type = first ? take(&first) : take(&second);
	out->rest = end + 1;
	return true;
}

static const char *skip_disambiguator(const char *at)
{
	return *at == 's' && strchr(at, '_') ? strchr(at, '_') + 1 : at;
}

// A v0 symbol holds the module of an implementation, which demanglers leave out. After the N and I
// of the function's own path comes M or X, and then the module: an N and a namespace for each
// level, C, and the names from the crate on. Y stands for a function that a trait provides.
static void read_v0_module(const char *symbol, struct implementation *impl)
{
	const char *at = symbol + strlen("_R");
	while (*at == 'I' || (*at == 'N' && at[1]))
		at += *at == 'N' ? 2 : 1;
	impl->is_provided = *at == 'Y';
	if (*at != 'M' && *at != 'X')
		return;
	size_t levels = 1;
	for (at = skip_disambiguator(at + 1); *at == 'N' && at[1]; at += 2)
		levels++;
	AUTO_BUFFER struct buffer module = { 0 };
	if (*at++ != 'C')
		return;
	while (levels--) {
		char *name;
		at = skip_disambiguator(at);
		size_t size = *at == '0' ? (name = (char *)at + 1, 0) : strtoul(at, &name, 10);
		name += *name == '_';
		if (!isdigit((uint8_t)*at) || strnlen(name, size) < size)
			return;
		buffer_add_text(&module, module.count ? "::" : "");
		buffer_add(&module, size ? name : "{closure}", size ?: strlen("{closure}"));
		at = name + size;
	}
	free(impl->module);
	impl->module = buffer_take_text(&module);
}

// The length of the crate's name if `path` starts with one; 0 for u32, T or [app::Grid].
static size_t crate_size(const char *path)
{
	size_t size = strcspn(path, ":<>[]()&* ");
	return text_starts_with(path + size, "::") ? size : 0;
}

static bool is_same_crate(const char *a, const char *b)
{
	return crate_size(a) && strcspn(b, ":") == crate_size(a) &&
	       strncmp(a, b, crate_size(a)) == 0;
}

static bool is_standard(const char *path)
{
	return is_same_crate(path, "core") || is_same_crate(path, "alloc") ||
	       is_same_crate(path, "std");
}

// The type behind references, pointers and `dyn`.
static const char *plain_type(const char *type)
{
	static const char *const marks[] = { "&", "mut ", "*const ", "*mut ", "dyn " };
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (text_starts_with(type, marks[i]))
			type += strlen(marks[i]);
	return type;
}

static bool type_leads(const struct implementation *impl, const char *type)
{
	if (*impl->module)
		return is_same_crate(type, impl->module);
	// The standard library cannot implement the trait of another crate.
	return crate_size(type) &&
	       (!*impl->trait || !is_standard(type) || is_standard(impl->trait));
}

static void add_name(struct buffer *out, const char *name, const char *symbol, int nesting);

static void add_implementation(struct buffer *out, const struct implementation *impl, int nesting)
{
	const char *plain = plain_type(impl->type);
	int marks = (int)(plain - impl->type);
	// A type that is local to a method has that method in its path.
	AUTO_BUFFER struct buffer type = { 0 };
	add_name(&type, plain, "", nesting + 1);
	if (impl->is_provided && *impl->trait) {
		buffer_format(out, "%s::<%s>", impl->trait, impl->type);
	} else if (type_leads(impl, buffer_text(&type))) {
		buffer_add_text(out, buffer_text(&type));
		if (*impl->trait)
			buffer_format(out, "::<%.*s%sas %s>", marks, impl->type,
				      marks ? "Self " : "", impl->trait);
	} else if (*impl->module ? is_same_crate(impl->trait, impl->module) : *impl->trait) {
		buffer_format(out, "%s::<for %s>", impl->trait, impl->type);
	} else if (*impl->module) {
		buffer_format(out, "%s::<impl %s%s%s>", impl->module, impl->trait,
			      *impl->trait ? " for " : "", impl->type);
	} else {
		buffer_format(out, "<%s>", impl->type);
	}
	buffer_add_text(out, impl->rest);
}

static void add_name(struct buffer *out, const char *name, const char *symbol, int nesting)
{
	AUTO(implementation_release) struct implementation impl = { 0 };
	if (nesting > MAX_NESTING || !split(name, &impl)) {
		buffer_add_text(out, name);
		return;
	}
	if (text_starts_with(symbol, "_R"))
		read_v0_module(symbol, &impl);
	add_implementation(out, &impl, nesting);
}

// Legacy symbols have {{closure}} where v0 has {closure#0}.
static char *with_single_braces(struct buffer *name)
{
	char *text = buffer_text(name);
	char *kept = strchrnul(text, '{');
	for (const char *at = kept; *at; at++)
		if ((*at != '{' && *at != '}') || at[1] != *at)
			*kept++ = *at;
	*kept = '\0';
	return text;
}

bool rust_name(struct buffer *out, const char *symbol)
{
	AUTO_BUFFER struct buffer name = { 0 };
	if (!rustc_name(&name, symbol))
		return false;
	add_name(out, with_single_braces(&name), symbol, 0);
	return true;
}

bool rust_name_by_trait(struct buffer *out, const char *symbol)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO(implementation_release) struct implementation impl = { 0 };
	if (text_starts_with(symbol, "_R") || !rustc_name(&name, symbol) ||
	    !split(with_single_braces(&name), &impl) || *impl.module || !*impl.trait ||
	    is_standard(impl.trait))
		return false;
	buffer_format(out, "%s::<for %s>%s", impl.trait, impl.type, impl.rest);
	return true;
}
