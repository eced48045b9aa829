#include "symbols/cxx_names.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/native.h"

enum { MAX_DEPTH = 200 };

static const char *qualified_name(struct cxx_namer *namer, Dwarf_Die *entry);
static void add_type(struct cxx_namer *namer, struct buffer *out, Dwarf_Die *type,
		     const char *declarator);

void cxx_namer_release(struct cxx_namer *namer)
{
	intern_release(&namer->names);
	map_release(&namer->name_of);
}

// The type that an entry has or modifies, in `storage`, or NULL for void.
static Dwarf_Die *type_of(struct cxx_namer *namer, Dwarf_Die *entry, Dwarf_Die *storage)
{
	Dwarf_Die origin;
	if (!dwarf_hasattr(entry, DW_AT_type) &&
	    entry_target(namer->reader, entry, DW_AT_abstract_origin, &origin))
		entry = &origin;
	return entry_target(namer->reader, entry, DW_AT_type, storage) ? storage : NULL;
}

struct qualifiers {
	bool is_const, is_volatile;
};

// Steps over typedefs and qualifiers, in place.
static Dwarf_Die *plain_type(struct cxx_namer *namer, Dwarf_Die *type, struct qualifiers *found)
{
	for (int i = 0; type && i < MAX_DEPTH; i++) {
		int tag = dwarf_tag(type);
		found->is_const |= tag == DW_TAG_const_type;
		found->is_volatile |= tag == DW_TAG_volatile_type;
		if (tag != DW_TAG_typedef && tag != DW_TAG_const_type &&
		    tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type)
			break;
		type = type_of(namer, type, type);
	}
	return type;
}

static void add_qualifiers(struct buffer *out, struct qualifiers qualifiers)
{
	buffer_add_text(out, qualifiers.is_const ? " const" : "");
	buffer_add_text(out, qualifiers.is_volatile ? " volatile" : "");
}

// Appends the children that have one of two tags, also from inside a parameter pack.
static void find_children(struct cxx_namer *namer, Dwarf_Die *entry, int tag, int other_tag,
			  int pack_tag, struct entry_list *out)
{
	struct entry_list children = entry_children(namer->reader, entry);
	array_for_each (child, &children) {
		int found = dwarf_tag(child);
		if (found == pack_tag)
			find_children(namer, child, tag, other_tag, -1, out);
		else if (found == tag || found == other_tag)
			array_push(out, *child);
	}
}

// Appends "(int, char*)", and returns the qualifiers of `this`.
static struct qualifiers add_parameters(struct cxx_namer *namer, struct buffer *out,
					Dwarf_Die *function, bool is_generic)
{
	AUTO_ARRAY struct entry_list parameters = { 0 };
	find_children(namer, function, DW_TAG_formal_parameter, DW_TAG_unspecified_parameters,
		      DW_TAG_GNU_formal_parameter_pack, &parameters);
	struct qualifiers of_this = { 0 };
	const char *separator = "";
	buffer_add_char(out, '(');
	array_for_each (parameter, &parameters) {
		Dwarf_Die storage;
		Dwarf_Die *type = plain_type(namer, type_of(namer, parameter, &storage),
					     &(struct qualifiers){ 0 });
		if (dwarf_hasattr(parameter, DW_AT_artificial)) {
			if (parameter == parameters.items && type)
				plain_type(namer, type_of(namer, type, type), &of_this);
			continue;
		}
		buffer_add_text(out, separator);
		separator = ", ";
		if (dwarf_tag(parameter) == DW_TAG_unspecified_parameters)
			buffer_add_text(out, "...");
		else if (is_generic)
			buffer_add_text(out, "auto");
		else
			add_type(namer, out, type, "");
	}
	buffer_add_char(out, ')');
	return of_this;
}

static void add_signature(struct cxx_namer *namer, struct buffer *out, Dwarf_Die *function)
{
	add_qualifiers(out, add_parameters(namer, out, function, false));
	if (dwarf_hasattr(function, DW_AT_reference))
		buffer_add_text(out, " &");
	if (dwarf_hasattr(function, DW_AT_rvalue_reference))
		buffer_add_text(out, " &&");
}

static const char *base_type_name(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};
	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (text_equal(name, spellings[i][0]))
			return spellings[i][1];
	return name;
}

static void add_bounds(struct cxx_namer *namer, struct buffer *out, Dwarf_Die *array)
{
	struct entry_list bounds = entry_children(namer->reader, array);
	buffer_add_char(out, ' ');
	array_for_each (bound, &bounds) {
		uint64_t count = dwarf_hasattr(bound, DW_AT_upper_bound)
					 ? entry_number(bound, DW_AT_upper_bound) + 1
					 : entry_number(bound, DW_AT_count);
		buffer_format(out, "[%.0" PRIu64 "]", count);
	}
}

// C++ writes a type from the inside out. `declarator` is what the types around this one have
// written, such as the * of `int (*)(char)`.
static void add_type(struct cxx_namer *namer, struct buffer *out, Dwarf_Die *type,
		     const char *declarator)
{
	if (namer->depth > MAX_DEPTH || out->count > DEMANGLE_MAX_NAME)
		return;
	namer->depth++;
	struct qualifiers qualifiers = { 0 };
	type = plain_type(namer, type, &qualifiers);
	int tag = type ? dwarf_tag(type) : 0;
	AUTO_BUFFER struct buffer own = { 0 };
	Dwarf_Die inner;
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_ptr_to_member_type) {
		if (entry_target(namer->reader, type, DW_AT_containing_type, &inner))
			buffer_format(&own, " %s::", qualified_name(namer, &inner));
		buffer_add_text(&own, tag == DW_TAG_reference_type	    ? "&"
				      : tag == DW_TAG_rvalue_reference_type ? "&&"
									    : "*");
		add_qualifiers(&own, qualifiers);
		buffer_add_text(&own, declarator);
		add_type(namer, out, type_of(namer, type, &inner), buffer_text(&own));
	} else if (tag == DW_TAG_subroutine_type || tag == DW_TAG_array_type) {
		add_qualifiers(&own, qualifiers);
		if (*declarator)
			buffer_format(&own, " (%s)", declarator + (*declarator == ' '));
		if (tag == DW_TAG_array_type) {
			add_bounds(namer, &own, type);
		} else {
			buffer_add_text(&own, *declarator ? "" : " ");
			add_signature(namer, &own, type);
		}
		add_type(namer, out, type_of(namer, type, &inner), buffer_text(&own));
	} else {
		buffer_add_text(out, type ? qualified_name(namer, type) : "void");
		add_qualifiers(out, qualifiers);
		buffer_add_text(out, declarator);
	}
	namer->depth--;
}

// Where the template arguments start in a name such as `operator<< <int>`, or its end.
static const char *find_arguments(const char *name)
{
	static const char *const signs[] = { "<=>", "<<=", "<< ", "<=", "< " };
	if (!text_ends_with(name, ">"))
		return name + strlen(name);
	for (size_t i = 0; text_starts_with(name, "operator<") && i < COUNT_OF(signs); i++)
		if (text_starts_with(name + strlen("operator"), signs[i]))
			return strchrnul(name + strlen("operator") + strlen(signs[i]), '<');
	return strchrnul(name, '<');
}

// `at` is after the opening bracket. Returns false if the brackets do not match.
static bool split_arguments(const char *at, struct string_list *out)
{
	int depth = 0;
	for (const char *start = at; *at; at++) {
		if (depth == 0 && (*at == ',' || *at == '>')) {
			start += strspn(start, " ");
			size_t size = at - start;
			array_push(out, string_copy_n(start, size - (size && at[-1] == ' ')));
			start = at + 1;
			if (*at == '>')
				return !at[1];
		}
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
	}
	return false;
}

// The entry's name has the arguments as text too, but there all lambdas with the same parameters
// look alike. So types come from the entry's children, if it has one for each argument.
static void add_template_name(struct cxx_namer *namer, struct buffer *out, Dwarf_Die *entry,
			      const char *name)
{
	const char *arguments = find_arguments(name);
	AUTO_ARRAY struct entry_list parameters = { 0 };
	AUTO(string_list_release) struct string_list texts = { 0 };
	if (*arguments && split_arguments(arguments + 1, &texts))
		find_children(namer, entry, DW_TAG_template_type_parameter,
			      DW_TAG_template_value_parameter, DW_TAG_GNU_template_parameter_pack,
			      &parameters);
	// GCC lists the `auto` parameters of a lambda twice.
	if (text_starts_with(name, "operator()") && parameters.count == 2 * texts.count)
		parameters.count = texts.count;
	if (!parameters.items || !texts.count || parameters.count != texts.count) {
		buffer_add_text(out, name);
		return;
	}
	buffer_add(out, name, arguments + 1 - name);
	for (size_t i = 0; i < texts.count; i++) {
		Dwarf_Die *parameter = &parameters.items[i];
		Dwarf_Die type;
		buffer_add_text(out, i ? ", " : "");
		if (dwarf_tag(parameter) == DW_TAG_template_type_parameter)
			add_type(namer, out, type_of(namer, parameter, &type), "");
		else
			buffer_add_text(out, texts.items[i]);
	}
	buffer_add_text(out, out->items[out->count - 1] == '>' ? " >" : ">");
}

// Whether the entry is the unnamed class of a lambda. If so, `call` is its operator(), or else has
// no address.
static bool is_closure(struct cxx_namer *namer, Dwarf_Die *entry, Dwarf_Die *call)
{
	*call = (Dwarf_Die){ 0 };
	int tag = dwarf_tag(entry);
	if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
	    dwarf_hasattr(entry, DW_AT_name))
		return false;
	bool has_special_member = false;
	struct entry_list members = entry_children(namer->reader, entry);
	array_for_each (member, &members) {
		const char *name = entry_text(namer->reader, member, DW_AT_name) ?: "";
		has_special_member |= text_ends_with(name, "<lambda>");
		// The parts that GCC cuts a coroutine into have its name too, but no `this`.
		if (text_starts_with(name, "operator()") &&
		    (!call->addr || dwarf_hasattr(member, DW_AT_object_pointer)))
			*call = *member;
	}
	return has_special_member || call->addr;
}

static uint64_t position_of(Dwarf_Die *entry)
{
	return map_pair(entry_number(entry, DW_AT_decl_line),
			entry_number(entry, DW_AT_decl_column));
}

// How many lambdas of the scope, with its blocks, come before `closure` in the source.
static unsigned count_earlier_closures(struct cxx_namer *namer, Dwarf_Die *scope,
				       Dwarf_Die *closure, int depth)
{
	unsigned count = 0;
	struct entry_list children = entry_children(namer->reader, scope);
	array_for_each (child, &children) {
		Dwarf_Die call;
		if (dwarf_tag(child) == DW_TAG_lexical_block && depth < MAX_DEPTH)
			count += count_earlier_closures(namer, child, closure, depth + 1);
		else if (is_closure(namer, child, &call))
			count += (COMPARE(position_of(child), position_of(closure))
					  ?: COMPARE((char *)child->addr, (char *)closure->addr)) <
				 0;
	}
	return count;
}

// The namespace, class or function around an entry, or its unit.
static bool find_scope(struct cxx_namer *namer, Dwarf_Die *entry, Dwarf_Die *out)
{
	for (*out = *entry; entry_parent(namer->reader, out, out);)
		if (dwarf_tag(out) != DW_TAG_lexical_block)
			return true;
	return false;
}

static bool is_unit(Dwarf_Die *entry)
{
	int tag = dwarf_tag(entry);
	return tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit;
}

// Outside functions and classes, a lambda's scope is the variable that it initializes.
static const char *variable_holding(struct cxx_namer *namer, Dwarf_Die *scope, Dwarf_Die *closure)
{
	if (!is_unit(scope) && dwarf_tag(scope) != DW_TAG_namespace)
		return NULL;
	struct entry_list children = entry_children(namer->reader, scope);
	array_for_each (child, &children) {
		Dwarf_Die type;
		if (dwarf_tag(child) == DW_TAG_variable &&
		    plain_type(namer, type_of(namer, child, &type), &(struct qualifiers){ 0 }) &&
		    type.addr == closure->addr)
			return entry_text(namer->reader, child, DW_AT_name);
	}
	return NULL;
}

static void add_unnamed_type(struct cxx_namer *namer, struct buffer *out, Dwarf_Die *type)
{
	Dwarf_Die call, scope;
	if (!is_closure(namer, type, &call) || !find_scope(namer, type, &scope)) {
		buffer_add_text(out, "{unnamed type}");
		return;
	}
	const char *variable = variable_holding(namer, &scope, type);
	if (variable)
		buffer_format(out, "%s::", variable);
	buffer_add_text(out, "{lambda");
	if (call.addr)
		add_parameters(namer, out, &call,
			       strchr(entry_text(namer->reader, &call, DW_AT_name), '<'));
	buffer_format(out, "#%u}",
		      1 + (variable ? 0 : count_earlier_closures(namer, &scope, type, 0)));
}

// Such a function's symbol is its plain name, which is then what a demangler shows.
static bool has_c_linkage(struct cxx_namer *namer, const struct declaration *function)
{
	Dwarf_Die entry = function->entry;
	Dwarf_Die scope;
	return function->is_external && !function->linkage_name && !strchr(function->name, '<') &&
	       find_scope(namer, &entry, &scope) &&
	       (is_unit(&scope) || dwarf_tag(&scope) == DW_TAG_namespace);
}

static void add_qualified_name(struct cxx_namer *namer, struct buffer *out, Dwarf_Die *entry)
{
	int tag = dwarf_tag(entry);
	bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
	struct declaration found = entry_declaration(namer->reader, entry);
	if (found.name &&
	    (tag == DW_TAG_base_type || (is_function && has_c_linkage(namer, &found)))) {
		buffer_add_text(out, base_type_name(found.name));
		return;
	}
	if (found.name && text_starts_with(found.name, "_Z") &&
	    text_ends_with(found.name, ".Frame")) {
		buffer_add_text(out, COROUTINE_FRAME);
		return;
	}
	// A class that has only the name of a typedef has that name, mangled.
	if (!is_function && !found.name && found.linkage_name) {
		AUTO_FREE char *symbol = string_format("_Z%s", found.linkage_name);
		if (cxx_name(out, symbol, false))
			return;
	}
	Dwarf_Die scope;
	if (find_scope(namer, &found.entry, &scope) && !is_unit(&scope))
		buffer_format(out, "%s::", qualified_name(namer, &scope));
	if (found.name)
		add_template_name(namer, out, &found.with_children, found.name);
	else if (tag == DW_TAG_namespace)
		buffer_add_text(out, "(anonymous namespace)");
	else
		add_unnamed_type(namer, out, entry);
	if (is_function)
		add_signature(namer, out, &found.with_children);
}

static const char *qualified_name(struct cxx_namer *namer, Dwarf_Die *entry)
{
	uint32_t id = map_get(&namer->name_of, (uintptr_t)entry->addr);
	if (!id) {
		// This stands in if the name turns out to hold itself, or is too long.
		id = intern_text(&namer->names, "...");
		*map_slot(&namer->name_of, (uintptr_t)entry->addr) = id;
		AUTO_BUFFER struct buffer name = { 0 };
		if (namer->depth++ < MAX_DEPTH)
			add_qualified_name(namer, &name, entry);
		namer->depth--;
		if (name.count && name.count <= DEMANGLE_MAX_NAME)
			id = intern_bytes(&namer->names, name.items, name.count);
		*map_slot(&namer->name_of, (uintptr_t)entry->addr) = id;
	}
	return intern_get(&namer->names, id).bytes;
}

const char *cxx_function_name(struct cxx_namer *namer, const struct declaration *function)
{
	// The partial units of dwz may hold nothing but functions.
	bool is_described = unit_has_types(namer->reader, function->entry.cu) ||
			    unit_has_types(namer->reader, namer->reader->entries.cu);
	if (!function->name || !function->line || !is_described || has_c_linkage(namer, function))
		return NULL;
	Dwarf_Die entry = function->with_children;
	const char *name = qualified_name(namer, &entry);
	return text_equal(name, "...") ? NULL : name;
}
