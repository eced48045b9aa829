#include "symbols/frames.h"

#include <inttypes.h>

#include "base/text.h"
#include "demangle/demangle.h"
#include "symbols/elf_symbols.h"

struct frame_builder {
	struct recording *rec;
	uint32_t module;
	struct binary *binary;
	const struct lookups *lookups;
	enum { LEAN_UNKNOWN, LEAN_PRESENT, LEAN_ABSENT } lean;

	struct map function_at; // by address
	// Inlined code has no address of its own, and finds its function by symbol and declaration.
	struct intern_table declarations;
	struct map function_declared;
	struct intern_table distinct_frames;
	uint32_t frames_before;
	struct buffer scratch;
};

static text_id readable_name(struct frame_builder *builder, const char *symbol)
{
	struct buffer *name = &builder->scratch;
	name->count = 0;
	if (demangle(name, symbol, false))
		return recording_intern(builder->rec, buffer_text(name));
	bool as_lean =
		builder->binary && builder->lean != LEAN_ABSENT && demangle(name, symbol, true);
	if (as_lean && builder->lean == LEAN_UNKNOWN)
		builder->lean = binary_holds_lean(builder->binary) ? LEAN_PRESENT : LEAN_ABSENT;
	return recording_intern(builder->rec, as_lean && builder->lean == LEAN_PRESENT
						      ? buffer_text(name)
						      : symbol);
}

// Compilation units spell the path of a header in different ways, so only its last part counts.
static uint32_t *declared_slot(struct frame_builder *builder, const struct function *function)
{
	const char *file = path_base_name(recording_text(builder->rec, function->file));
	uint32_t key[] = { function->symbol, function->line,
			   intern_text(&builder->declarations, file) };
	return map_slot(&builder->function_declared,
			intern_bytes(&builder->declarations, key, sizeof(key)));
}

static void index_function(struct frame_builder *builder, uint32_t id)
{
	const struct function *function = &builder->rec->functions.items[id];
	if (function->address)
		*map_slot(&builder->function_at, function->address) = id;
	if (function->symbol)
		*declared_slot(builder, function) = id;
}

static const struct scope *outermost_scope(const struct lookups *lookups, uint32_t id)
{
	while (id && lookups->scopes.items[id].parent)
		id = lookups->scopes.items[id].parent;
	return id ? &lookups->scopes.items[id] : NULL;
}

// The function whose own code holds the address.
static uint32_t physical_function(struct frame_builder *builder, const struct lookup *lookup)
{
	struct recording *rec = builder->rec;
	const struct scope *scope = outermost_scope(builder->lookups, lookup->scope);
	struct function function = { .module = builder->module, .address = lookup->address };
	const char *symbol = lookup->symbol ? lookup->symbol : scope ? scope->symbol : NULL;
	if (lookup->size || scope) {
		function.address = lookup->size ? lookup->start : scope->start;
		function.size = lookup->size ? lookup->size : scope->size;
	}
	uint32_t *known = map_slot(&builder->function_at, function.address);
	if (*known)
		return *known;

	bool declared = scope && scope->file;
	function.file = recording_intern(rec, declared ? scope->file : lookup->start_file);
	function.line = declared ? scope->line : lookup->start_line;
	function.symbol = recording_intern(rec, symbol);
	if (function.symbol) {
		function.name = readable_name(builder, symbol);
	} else {
		AUTO_FREE char *name =
			string_format("%s+0x%" PRIx64, recording_module_name(rec, builder->module),
				      function.address);
		function.name = recording_intern(rec, name);
	}
	uint32_t id = *known = array_push(&rec->functions, function);
	index_function(builder, id);
	return id;
}

static uint32_t inlined_function(struct frame_builder *builder, const struct scope *scope)
{
	const char *symbol = scope->symbol ? scope->symbol : "[inlined]";
	struct function function = { .module = builder->module, .line = scope->line };
	function.symbol = recording_intern(builder->rec, symbol);
	function.file = recording_intern(builder->rec, scope->file);
	uint32_t *known = declared_slot(builder, &function);
	if (!*known) {
		function.name = readable_name(builder, symbol);
		*known = array_push(&builder->rec->functions, function);
	}
	return *known;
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
		frame.function = inlined_function(builder, scope);
	}
	uint32_t id = builder->frames_before +
		      intern_bytes(&builder->distinct_frames, &frame, sizeof(frame));
	if (id == builder->rec->frames.count)
		array_push(&builder->rec->frames, frame);
	return id;
}

void add_frames(struct recording *rec, uint32_t module, struct binary *binary,
		const struct lookups *lookups)
{
	struct frame_builder builder = { .rec = rec,
					 .module = module,
					 .binary = binary,
					 .lookups = lookups,
					 .frames_before = rec->frames.count - 1 };
	for (uint32_t id = 1; id < rec->functions.count; id++)
		if (rec->functions.items[id].module == module)
			index_function(&builder, id);
	// Functions with code come first, so that their inlined copies find them.
	array_for_each (lookup, lookups)
		physical_function(&builder, lookup);
	array_for_each (lookup, lookups)
		rec->location_frames.items[lookup->location] =
			add_frame(&builder, physical_function(&builder, lookup), lookup->scope,
				  lookup->file, lookup->line);
	map_release(&builder.function_at);
	map_release(&builder.function_declared);
	intern_release(&builder.declarations);
	intern_release(&builder.distinct_frames);
	free(builder.scratch.items);
}
