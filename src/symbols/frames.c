#include "symbols/frames.h"

#include <inttypes.h>

#include "base/text.h"
#include "demangle/demangle.h"
#include "symbols/elf_symbols.h"
#include "symbols/shared_code.h"

struct frame_builder {
	struct recording *rec;
	uint32_t module;
	struct binary *binary;
	const struct lookups *lookups;
	enum { LEAN_UNKNOWN, LEAN_PRESENT, LEAN_ABSENT } lean;

	struct map function_at; // by address
	// Inlined code has no address of its own, and finds its function by its definition.
	struct intern_table declarations;
	struct map function_declared;
	uint32_t *function_of_scope;
	struct map name_of_symbol;
	struct intern_table distinct_frames;
	uint32_t frames_before;
	struct buffer scratch;
};

static text_id readable_name(struct frame_builder *builder, const char *symbol)
{
	struct buffer *name = &builder->scratch;
	name->count = 0;
	// A declaration's name comes from its source, however mangled it may look.
	if (recording_module_is(builder->rec, builder->module, DECLARATIONS_MODULE))
		return recording_intern(builder->rec, symbol);
	if (demangle(name, symbol, false))
		return recording_intern(builder->rec, buffer_text(name));
	bool as_lean = builder->lean != LEAN_ABSENT && demangle(name, symbol, true);
	if (as_lean && builder->lean == LEAN_UNKNOWN)
		builder->lean = binary_holds_lean(builder->binary) ? LEAN_PRESENT : LEAN_ABSENT;
	return recording_intern(builder->rec, as_lean && builder->lean == LEAN_PRESENT
						      ? buffer_text(name)
						      : symbol);
}

// What tells functions of the same name apart. A C++ name says all, and the variants of a
// constructor have different symbols. Rust's hashes matter, but not what the linker appends.
static uint32_t distinction_of(struct frame_builder *builder, const char *symbol)
{
	enum { RUST_HASH_SIZE = sizeof("17h0123456789abcdefE") - 1 };
	size_t size = (strstr(symbol, ".llvm.") ?: symbol + strlen(symbol)) - symbol;
	bool is_cxx =
		text_starts_with(symbol, "_Z") &&
		(size < RUST_HASH_SIZE || !text_starts_with(symbol + size - RUST_HASH_SIZE, "17h"));
	return is_cxx ? 0 : intern_bytes(&builder->declarations, symbol, size);
}

// Compilation units spell the path of a header in different ways, so only its last part counts.
static uint32_t declaration_of(struct frame_builder *builder, const struct function *function)
{
	const char *file = path_base_name(recording_text(builder->rec, function->file));
	uint32_t key[] = { function->name,
			   distinction_of(builder, recording_text(builder->rec, function->symbol)),
			   function->line, intern_text(&builder->declarations, file) };
	return intern_bytes(&builder->declarations, key, sizeof(key));
}

// sse/dsp.h and avx/dsp.h may each define a function with the same name on the same line. Only
// the symbol of an external C++ function proves that one header is a copy of the other.
static bool is_in_other_folder(const struct recording *rec, const struct function *function,
			       const struct function *known)
{
	const char *symbol = recording_text(rec, function->symbol);
	const char *file = recording_text(rec, function->file);
	const char *known_file = recording_text(rec, known->file);
	bool is_external = text_starts_with(symbol, "_Z") && !text_starts_with(symbol, "_ZL") &&
			   !strstr(symbol, "_GLOBAL__N");
	return function->file != known->file && !is_external &&
	       text_equal(path_base_name(file), path_base_name(known_file)) &&
	       !paths_may_be_same(file, known_file);
}

static uint32_t *declared_slot(struct frame_builder *builder, const struct function *function)
{
	const struct recording *rec = builder->rec;
	uint32_t declaration = declaration_of(builder, function);
	for (uint32_t folder = 0;; folder++) {
		uint32_t *id = map_slot(&builder->function_declared, map_pair(folder, declaration));
		if (!*id || !is_in_other_folder(rec, function, &rec->functions.items[*id]))
			return id;
	}
}

static void index_function(struct frame_builder *builder, uint32_t id)
{
	const struct function *function = &builder->rec->functions.items[id];
	if (function->address)
		*map_slot(&builder->function_at, function->address) = id;
	// Only scopes look for a function by its declaration.
	if (!builder->lookups->scopes.count)
		return;
	if (function->symbol)
		*declared_slot(builder, function) = id;
	// With line tables only, an inlined copy does not know the line of its function.
	struct function without_line = *function;
	without_line.line = 0;
	if (function->address && function->symbol && function->symbol == function->name)
		*declared_slot(builder, &without_line) = id;
}

// The row that a scope's function has if it exists only inlined.
static struct function function_of(struct frame_builder *builder, const struct scope *scope)
{
	struct recording *rec = builder->rec;
	const char *symbol = scope->symbol ? scope->symbol : "[inlined]";
	struct function function = { .module = builder->module, .line = scope->line };
	function.symbol = recording_intern(rec, symbol);
	function.file = recording_intern(rec, scope->file);
	function.name = scope->name ? recording_intern(rec, scope->name)
				    : map_get(&builder->name_of_symbol, function.symbol);
	if (!function.name) {
		function.name = readable_name(builder, symbol);
		*map_slot(&builder->name_of_symbol, function.symbol) = function.name;
	}
	return function;
}

// Inlined copies may lack the function's symbol. They find it through the entry of its code.
// A clone such as f.cold is another function, and with line tables only, the instances of a
// template look alike.
static void claim_inlined_copies(struct frame_builder *builder, uint32_t id,
				 const struct scope *scope)
{
	const struct function *function = &builder->rec->functions.items[id];
	const char *symbol = recording_text(builder->rec, function->symbol);
	const char *name = recording_text(builder->rec, function->name);
	bool is_clone = strstr(name, " [clone .");
	if (!scope->symbol || !text_starts_with(symbol, "_") ||
	    function->name == function->symbol || is_clone || strstr(name, SHARED_CODE_MARK) ||
	    text_equal(symbol, scope->symbol) || (!scope->name && strchr(name, '<')))
		return;
	struct function inlined = function_of(builder, scope);
	*declared_slot(builder, &inlined) = id;
}

static text_id physical_name(struct frame_builder *builder, const struct lookup *lookup,
			     const struct scope *scope, const char *symbol)
{
	struct recording *rec = builder->rec;
	bool has_name = scope && scope->name;
	const char *name = has_name && text_equal(symbol, scope->symbol)
				   ? scope->name
				   : recording_text(rec, readable_name(builder, symbol));
	AUTO_BUFFER struct buffer marked = { 0 };
	buffer_add_text(&marked, has_name && text_starts_with(name, "_Z") ? scope->name : name);
	add_shared_code_mark(&marked, builder->lookups, lookup, builder->lean == LEAN_PRESENT);
	return recording_intern(rec, buffer_text(&marked));
}

// The function whose own code holds the address.
static uint32_t physical_function(struct frame_builder *builder, const struct lookup *lookup,
				  uint64_t address)
{
	struct recording *rec = builder->rec;
	const struct scope *scope = lookups_outermost_scope(builder->lookups, lookup->scope);
	struct function function = { .module = builder->module, .address = address };
	const char *symbol = lookup->symbol ? lookup->symbol : scope ? scope->symbol : NULL;
	if (lookup->size || scope) {
		function.address = lookup->size ? lookup->start : scope->start;
		function.size = lookup->size ? lookup->size : scope->size;
	}
	uint32_t *known = map_slot(&builder->function_at, function.address);
	if (*known)
		return *known;

	bool declared = scope && scope->file && !(scope->line_is_inferred && lookup->start_file);
	function.file = recording_intern(rec, declared ? scope->file : lookup->start_file);
	function.line = declared ? scope->line : lookup->start_line;
	function.symbol = recording_intern(rec, symbol);
	if (function.symbol) {
		function.name = physical_name(builder, lookup, scope, symbol);
	} else {
		AUTO_FREE char *name =
			string_format("%s+0x%" PRIx64, recording_module_name(rec, builder->module),
				      function.address);
		function.name = recording_intern(rec, name);
	}
	uint32_t id = *known = array_push(&rec->functions, function);
	index_function(builder, id);
	if (scope)
		claim_inlined_copies(builder, id, scope);
	return id;
}

static uint32_t inlined_function(struct frame_builder *builder, uint32_t scope_id)
{
	uint32_t *id = &builder->function_of_scope[scope_id];
	if (*id)
		return *id;
	const struct scope *scope = &builder->lookups->scopes.items[scope_id];
	struct function function = function_of(builder, scope);
	struct function without_line = function;
	without_line.line = 0;
	if (scope->line_is_inferred)
		*id = *declared_slot(builder, &without_line);
	if (*id)
		return *id;
	uint32_t *known = declared_slot(builder, &function);
	if (!*known)
		*known = array_push(&builder->rec->functions, function);
	return *id = *known;
}

// The frame for a line of a scope, below those of the calls that it was inlined through.
static uint32_t add_frame(struct frame_builder *builder, uint32_t physical, uint32_t scope_id,
			  const char *file, uint32_t line)
{
	const struct scope *scope = scope_id ? &builder->lookups->scopes.items[scope_id] : NULL;
	struct frame frame = { physical, recording_intern(builder->rec, file), line, 0 };
	if (scope && scope->parent) {
		frame.inlined_into = add_frame(builder, physical, scope->parent, scope->call_file,
					       scope->call_line);
		frame.function = inlined_function(builder, scope_id);
	}
	uint32_t id = builder->frames_before +
		      intern_bytes(&builder->distinct_frames, &frame, sizeof(frame));
	if (id == builder->rec->frames.count)
		array_push(&builder->rec->frames, frame);
	return id;
}

// Otherwise each of its addresses is a function of its own.
static bool knows_function(const struct lookup *lookup)
{
	return lookup->size || lookup->scope;
}

static bool repeats_function(const struct lookups *lookups, const struct lookup *lookup)
{
	return lookup > lookups->items && knows_function(lookup) &&
	       lookup->start == lookup[-1].start && lookup->size == lookup[-1].size &&
	       lookup->scope == lookup[-1].scope;
}

static void add_physical_functions(struct frame_builder *builder)
{
	const struct lookups *lookups = builder->lookups;
	array_for_each (lookup, lookups) {
		if (repeats_function(lookups, lookup))
			continue;
		size_t end =
			knows_function(lookup) ? lookup->position + 1 : lookup_end(lookups, lookup);
		for (size_t i = lookup->position; i < end; i++)
			physical_function(builder, lookup, lookups->addresses.sorted.items[i].key);
	}
}

static void set_location_frames(struct frame_builder *builder)
{
	const struct lookups *lookups = builder->lookups;
	uint32_t frame = 0;
	array_for_each (lookup, lookups) {
		bool has_frame = repeats_function(lookups, lookup) &&
				 lookup->file == lookup[-1].file && lookup->line == lookup[-1].line;
		for (size_t i = lookup->position, end = lookup_end(lookups, lookup); i < end; i++) {
			struct keyed address = lookups->addresses.sorted.items[i];
			if (!has_frame)
				frame = add_frame(builder,
						  physical_function(builder, lookup, address.key),
						  lookup->scope, lookup->file, lookup->line);
			has_frame = knows_function(lookup);
			builder->rec->location_frames.items[address.value] = frame;
		}
	}
}

void add_frames(struct recording *rec, uint32_t module, struct binary *binary,
		const struct lookups *lookups)
{
	struct frame_builder builder = { .rec = rec,
					 .module = module,
					 .binary = binary,
					 .lookups = lookups,
					 .frames_before = rec->frames.count - 1 };
	builder.function_of_scope = must_zalloc(lookups->scopes.count, sizeof(uint32_t));
	if (!binary)
		builder.lean = recording_module_is(rec, module, LEAN_INTERPRETED_MODULE)
				       ? LEAN_PRESENT
				       : LEAN_ABSENT;
	for (uint32_t id = 1; id < rec->functions.count; id++)
		if (rec->functions.items[id].module == module)
			index_function(&builder, id);
	// Functions with code come first, so that their inlined copies find them.
	add_physical_functions(&builder);
	set_location_frames(&builder);
	map_release(&builder.function_at);
	map_release(&builder.function_declared);
	free(builder.function_of_scope);
	map_release(&builder.name_of_symbol);
	intern_release(&builder.declarations);
	intern_release(&builder.distinct_frames);
	free(builder.scratch.items);
}
