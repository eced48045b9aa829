#include "import/named_profile.h"

#include <inttypes.h>

#include "base/text.h"
#include "import/import.h"
#include "recording/writer.h"
#include "symbols/resymbolize.h"

static uint32_t add_function(struct named_profile *profile, struct function function)
{
	uint64_t key[] = { function.module, function.symbol, function.file, function.address };
	uint32_t id = intern_bytes(&profile->functions, key, sizeof(key));
	if (id == profile->rec->functions.count)
		array_push(&profile->rec->functions, function);
	return id;
}

uint32_t named_function(struct named_profile *profile, uint32_t module, const char *symbol,
			const char *file, uint32_t line)
{
	struct function function = { module,
				     recording_intern(profile->rec, *symbol ? symbol : "[unknown]"),
				     .line = line };
	function.file = recording_intern(profile->rec, file);
	// sear's own exports keep only the name of an off-CPU wait, so restore the address that
	// tells its kind.
	if (recording_module_is(profile->rec, module, OFF_CPU_MODULE))
		for (enum wait_kind kind = WAIT_BLOCKED; kind < WAIT_KIND_COUNT; kind++)
			if (text_equal(symbol, wait_kind_names[kind]))
				function.address = kind;
	return add_function(profile, function);
}

uint32_t named_frame(struct named_profile *profile, struct frame frame)
{
	uint32_t id = intern_bytes(&profile->frames, &frame, sizeof(frame));
	if (id == profile->rec->frames.count)
		array_push(&profile->rec->frames, frame);
	return id;
}

uint32_t named_location(struct named_profile *profile, struct location location, uint32_t frame)
{
	uint64_t key[] = { location.module, location.address, frame };
	uint32_t id = intern_bytes(&profile->locations, key, sizeof(key));
	if (id == profile->rec->locations.count) {
		array_push(&profile->rec->locations, location);
		array_push(&profile->rec->location_frames, frame);
	}
	return id;
}

uint32_t named_bare_location(struct named_profile *profile, struct location location)
{
	struct function function = { .module = location.module, .address = location.address };
	struct frame frame = { add_function(profile, function) };
	return named_location(profile, location, named_frame(profile, frame));
}

uint32_t named_stack(struct named_profile *profile, uint32_t parent, uint32_t location)
{
	uint32_t *child = map_slot(&profile->children, map_pair(parent, location));
	if (!*child)
		*child = array_push(&profile->rec->stacks, (struct stack_node){ parent, location });
	return *child;
}

void named_sample(struct named_profile *profile, const uint64_t *values)
{
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	if (!profile->column_count)
		profile->column_count = stream_columns(profile->rec, STREAM_SAMPLES, columns);
	for (size_t i = 0; i < profile->column_count; i++)
		array_push(&profile->values, values[i]);
	for (size_t i = SAMPLE_FIRST_METRIC; i < profile->column_count; i++)
		profile->overflows |=
			__builtin_add_overflow(profile->totals[i], values[i], &profile->totals[i]);
}

void named_profile_use_binary(struct named_profile *profile, uint32_t module, struct binary *binary)
{
	array_extend(&profile->binaries, (size_t)module + 1);
	profile->binaries.items[module] = binary;
	module_adopt_binary(profile->rec, module, binary);
}

static void name_everything(struct named_profile *profile)
{
	struct recording *rec = profile->rec;
	import_name_functions(rec);
	for (size_t id = 1; id < rec->functions.count; id++) {
		struct function *function = &rec->functions.items[id];
		if (function->symbol)
			continue;
		AUTO_FREE char *name =
			string_format("%s+0x%" PRIx64, recording_module_name(rec, function->module),
				      function->address);
		function->name = recording_intern(rec, name);
	}
	if (profile->binaries.count) {
		array_extend(&profile->binaries, rec->modules.count);
		resymbolize_modules(rec, profile->binaries.items);
	}
}

struct error *named_profile_write(struct named_profile *profile, struct output *out)
{
	if (profile->overflows)
		return error_advise(error_new("its costs add up to more than 2^63"),
				    "it is damaged; copy it again, or profile again");
	name_everything(profile);
	uint64_t first_ns = UINT64_MAX;
	uint64_t last_ns = 0;
	for (size_t at = 0; at < profile->values.count; at += profile->column_count) {
		first_ns = MIN(first_ns, profile->values.items[at + SAMPLE_TIME]);
		last_ns = MAX(last_ns,
			      profile->values.items[at + SAMPLE_TIME] +
				      (profile->weights_are_spans
					       ? profile->values.items[at + SAMPLE_FIRST_METRIC]
					       : 0));
	}
	if (last_ns && !recording_fact(profile->rec, FACT_WALL_NS))
		recording_set_number(profile->rec, FACT_WALL_NS, last_ns - first_ns);
	AUTO(writer_drop) struct writer *writer = writer_new(profile->rec, out);
	for (size_t at = 0; at < profile->values.count; at += profile->column_count) {
		profile->values.items[at + SAMPLE_TIME] -= first_ns;
		writer_add_event(writer, STREAM_SAMPLES, profile->values.items + at);
	}
	return writer_finish(writer);
}

void named_profile_release(struct named_profile *profile)
{
	intern_release(&profile->functions);
	intern_release(&profile->frames);
	intern_release(&profile->locations);
	map_release(&profile->children);
	free(profile->values.items);
	array_for_each (binary, &profile->binaries)
		binary_free(*binary);
	free(profile->binaries.items);
}
