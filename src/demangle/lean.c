// Labels for Lean symbols: `base [flags] spec at context[flags] (package)`.
// docs/names.md lists where they differ from Lean's own demangler.
#include "demangle/lean.h"

#include <ctype.h>

#include "base/text.h"
#include "demangle/lean_parts.h"

struct flag_list {
	const char **items;
	size_t count, capacity;
};

static bool is_digits(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

// Whether the part is `stem`, an underscore and digits.
static bool is_numbered(const struct lean_part *part, const char *stem)
{
	size_t length = strlen(stem);
	return lean_part_starts_with(part, stem) && part->text[length] == '_' &&
	       is_digits(part->text + length + 1);
}

// The flag that a compiler-made part stands for, or NULL.
static const char *flag_of(const struct lean_part *part)
{
	static const struct {
		const char *stem, *flag;
		bool may_be_numbered;
	} markers[] = {
		{ "_redArg", "arity↓", false }, { "_rarg", "arity↓", false },
		{ "_boxed", "boxed", false },	{ "_impl", "impl", false },
		{ "_lam", "λ", true },		{ "_lambda", "λ", true },
		{ "_elam", "λ", true },		{ "_elambda", "λ", true },
		{ "_jp", "jp", true },		{ "_closed", "closed", true },
	};
	for (size_t i = 0; part->text[0] == '_' && i < COUNT_OF(markers); i++)
		if (lean_part_is(part, markers[i].stem) ||
		    (markers[i].may_be_numbered && is_numbered(part, markers[i].stem)))
			return markers[i].flag;
	return NULL;
}

static struct lean_part_list slice(struct lean_part_list parts, size_t start, size_t end)
{
	return (struct lean_part_list){ parts.items + start, end - start, 0 };
}

// Removes `_private.Module.0` from the front.
static bool strip_private(struct lean_part_list *parts)
{
	if (parts->count < 3 || !lean_part_is(parts->items, "_private"))
		return false;
	for (size_t i = 1; i + 1 < parts->count; i++) {
		if (parts->items[i].is_number && text_equal(parts->items[i].text, "0")) {
			*parts = slice(*parts, i + 1, parts->count);
			return true;
		}
	}
	return false;
}

static void peel_flags(struct lean_part_list *parts, struct flag_list *flags)
{
	while (parts->count) {
		size_t last = parts->count - 1;
		if (parts->items[last].is_number && last)
			last--;
		const char *flag = flag_of(&parts->items[last]);
		if (!flag)
			return;
		array_push(flags, flag);
		parts->count = last;
	}
}

static void add_flags(struct buffer *out, const struct flag_list *flags)
{
	array_for_each (flag, flags) {
		buffer_add_text(out, flag == flags->items ? "[" : ", ");
		buffer_add_text(out, *flag);
	}
	buffer_repeat(out, ']', flags->count > 0);
}

static void add_name(struct buffer *out, const struct lean_part_list *parts)
{
	size_t before = out->count;
	lean_print(out, parts);
	if (out->count == before)
		buffer_add_char(out, '?');
}

// Hygiene marks run from a part that starts with `_@` to the end of their name.
static struct lean_part_list without_hygiene(struct lean_part_list parts)
{
	for (size_t i = 0; i < parts.count; i++)
		if (lean_part_starts_with(&parts.items[i], "_@"))
			return slice(parts, 0, i);
	return parts;
}

static bool has_flag(const struct flag_list *flags, const char *flag)
{
	array_for_each (known, flags)
		if (text_equal(*known, flag))
			return true;
	return false;
}

static void add_context(struct buffer *out, struct lean_part_list parts)
{
	AUTO_ARRAY struct lean_part_list name = { 0 };
	AUTO_ARRAY struct flag_list flags = { 0 };
	parts = without_hygiene(parts);
	strip_private(&parts);
	array_for_each (part, &parts) {
		const char *flag = flag_of(part);
		if (flag && !has_flag(&flags, flag))
			array_push(&flags, flag);
		if (!flag && !is_numbered(part, "spec"))
			array_push(&name, *part);
	}
	if (!name.count && !flags.count)
		return;
	buffer_add_text(out, " spec at ");
	add_name(out, &name);
	add_flags(out, &flags);
}

// Older toolchains write `_at … _spec_N` where newer ones write `_at_ … spec_N`.
static bool has_old_specializations(struct lean_part_list parts)
{
	array_for_each (part, &parts)
		if (is_numbered(part, "_spec"))
			return true;
	return false;
}

// Splits a name into its base and the printed list of the places it was specialized at.
static void split_contexts(struct lean_part_list parts, struct lean_part_list *base,
			   struct buffer *contexts)
{
	bool old_style = has_old_specializations(parts);
	bool any_opened = false;
	size_t open_at = 0; // where the open context starts, or 0
	for (size_t i = 0; i < parts.count; i++) {
		const struct lean_part *part = &parts.items[i];
		bool opens = lean_part_is(part, "_at_") || (old_style && lean_part_is(part, "_at"));
		bool closes = any_opened && lean_part_starts_with(part, "_spec");
		if (open_at && (opens || closes))
			add_context(contexts, slice(parts, open_at, i));
		if (opens) {
			any_opened = true;
			open_at = i + 1;
		} else if (closes) {
			open_at = 0;
			i += lean_part_is(part, "_spec");
		} else if (!open_at) {
			array_push(base, *part);
		}
	}
	if (open_at)
		add_context(contexts, slice(parts, open_at, parts.count));
}

static void add_label(struct buffer *out, struct lean_part_list parts)
{
	AUTO_ARRAY struct flag_list flags = { 0 };
	bool is_private = strip_private(&parts);
	peel_flags(&parts, &flags);
	if (is_private)
		array_push(&flags, "private");

	AUTO_ARRAY struct lean_part_list base = { 0 };
	AUTO_BUFFER struct buffer contexts = { 0 };
	split_contexts(parts, &base, &contexts);
	struct lean_part_list name = without_hygiene(base);
	add_name(out, &name);
	buffer_repeat(out, ' ', flags.count > 0);
	add_flags(out, &flags);
	buffer_add(out, contexts.items, contexts.count);
}

static bool decode_canonical(const char *encoded, size_t size, struct lean_parts *out)
{
	lean_decode(encoded, size, out);
	return lean_encodes_as(&out->list, encoded, size);
}

static bool add_plain(struct buffer *out, const char *body)
{
	AUTO(lean_parts_release) struct lean_parts name = { 0 };
	lean_decode(body, strlen(body), &name);
	add_label(out, name.list);
	return true;
}

static void add_package(struct buffer *out, const struct lean_part *package)
{
	buffer_add_text(out, " (");
	buffer_add(out, package->text, package->size);
	buffer_add_char(out, ')');
}

// The package ends at the first underscore that leaves both sides in canonical form.
static bool split_package(const char *body, struct lean_parts *package, struct lean_parts *name)
{
	for (const char *split = strchr(body + 1, '_'); split && split[1];
	     split = strchr(split + 1, '_')) {
		bool canonical = decode_canonical(body, split - body, package);
		if (package->list.count > 2)
			return false;
		if (canonical && package->list.count == 1 && !package->list.items[0].is_number &&
		    decode_canonical(split + 1, strlen(split + 1), name))
			return true;
	}
	return false;
}

static bool add_packaged(struct buffer *out, const char *body)
{
	AUTO(lean_parts_release) struct lean_parts package = { 0 };
	AUTO(lean_parts_release) struct lean_parts name = { 0 };
	if (!split_package(body, &package, &name))
		return false;
	add_label(out, name.list);
	add_package(out, package.list.items);
	return true;
}

static bool starts_lower_case(const struct lean_part *part)
{
	return islower((uint8_t)part->text[0]);
}

// Module names are capitalised. That tells them from a package in front, and from C functions such
// as initialize_libuv, which Lean's own runtime has.
static bool add_module(struct buffer *out, const char *body)
{
	AUTO(lean_parts_release) struct lean_parts name = { 0 };
	if (!decode_canonical(body, strlen(body), &name))
		return false;
	bool in_package = starts_lower_case(name.list.items);
	struct lean_part_list module = slice(name.list, in_package, name.list.count);
	if (!module.count || starts_lower_case(module.items))
		return false;
	add_label(out, module);
	if (in_package)
		add_package(out, name.list.items);
	return true;
}

static bool add_symbol(struct buffer *out, const char *symbol)
{
	static const struct {
		const char *prefix, *tag;
		bool (*add)(struct buffer *, const char *);
	} forms[] = {
		{ "l_", "", add_plain },
		{ "lp_", "", add_packaged },
		{ "_init_l_", "[init] ", add_plain },
		{ "_init_lp_", "[init] ", add_packaged },
		{ "initialize_l_", "[module_init] ", add_plain },
		{ "initialize_lp_", "[module_init] ", add_packaged },
		{ "initialize_", "[module_init] ", add_module },
		{ "runtime_initialize_", "[module_init] ", add_module },
		{ "meta_initialize_", "[module_init] ", add_module },
	};
	if (text_equal(symbol, "_lean_main")) {
		buffer_add_text(out, "[lean] main");
		return true;
	}
	if (text_starts_with(symbol, "lean_apply_") && is_digits(symbol + strlen("lean_apply_"))) {
		buffer_format(out, "<apply/%s>", symbol + strlen("lean_apply_"));
		return true;
	}
	size_t before = out->count;
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		size_t length = strlen(forms[i].prefix);
		if (!text_starts_with(symbol, forms[i].prefix) || !symbol[length])
			continue;
		buffer_add_text(out, forms[i].tag);
		if (forms[i].add(out, symbol + length))
			return true;
		out->count = before;
	}
	return false;
}

bool lean_name(struct buffer *out, const char *symbol)
{
	// Lean never emits a dot, so one starts the C compiler's suffix.
	const char *suffix = strchrnul(symbol, '.');
	for (const char *c = symbol; c < suffix; c++)
		if (!isalnum((uint8_t)*c) && *c != '_')
			return false;
	AUTO_FREE char *bare = string_copy_n(symbol, suffix - symbol);
	size_t before = out->count;
	if (!add_symbol(out, bare))
		return false;
	if (memchr(out->items + before, '\0', out->count - before)) {
		out->count = before;
		return false;
	}
	if (*suffix)
		buffer_format(out, " %s", suffix);
	return true;
}

static bool is_added_by_compiler(const struct lean_part *part)
{
	return flag_of(part) || is_numbered(part, "spec") || is_numbered(part, "_boxed_const") ||
	       lean_part_is(part, "_unsafe_rec") || lean_part_is(part, "_unary") ||
	       lean_part_is(part, "_override");
}

// What `for`, `while` and `repeat` expand to.
static bool is_loop_combinator(const struct lean_part *part)
{
	return lean_part_starts_with(part, "forIn") || lean_part_starts_with(part, "opaqueFix") ||
	       lean_part_is(part, "repeatM") || lean_part_is(part, "whileM");
}

void lean_definition(struct buffer *out, const struct lean_part_list *function)
{
	AUTO_ARRAY struct lean_part_list name = { 0 };
	bool is_loop = false;
	array_for_each (part, function) {
		if (!lean_part_is(part, "_at_")) {
			is_loop |= is_loop_combinator(part);
			if (!is_added_by_compiler(part))
				array_push(&name, *part);
		} else if (is_loop) {
			name.count = 0;
			is_loop = false;
		} else {
			break;
		}
	}
	lean_print(out, &name);
}

bool lean_symbol_definition(struct buffer *out, const char *symbol)
{
	AUTO(lean_parts_release) struct lean_parts package = { 0 };
	AUTO(lean_parts_release) struct lean_parts name = { 0 };
	AUTO_FREE char *bare = string_copy_n(symbol, strcspn(symbol, "."));
	const char *body = bare + (text_starts_with(bare, "_init_") ? strlen("_init_") : 0);
	if (text_equal(bare, "_lean_main"))
		body = "l_main";
	if (text_starts_with(body, "l_"))
		lean_decode(body + strlen("l_"), strlen(body) - strlen("l_"), &name);
	else if (!text_starts_with(body, "lp_") || !body[strlen("lp_")] ||
		 !split_package(body + strlen("lp_"), &package, &name))
		return false;
	lean_definition(out, &name.list);
	return true;
}

bool lean_grows_array(const char *symbol)
{
	static const char *const growers[] = { "lean_array_push", "lean_byte_array_push",
					       "lean_float_array_push",
					       "lean_byte_array_copy_slice",
					       "lean_sarray_ensure_capacity" };
	for (size_t i = 0; i < COUNT_OF(growers); i++)
		if (text_equal(symbol, growers[i]))
			return true;
	return false;
}
