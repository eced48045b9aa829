#include "workflow/translated_loops.h"

#include "collect/count/cache_geometry.h"
#include "collect/count/counter.h"
#include "collect/loops/binary_loops.h"
#include "roofs/host.h"

// Each thread has a model of its own, so it gets its part of a cache that several share.
struct simulation traffic_model(uint32_t threads)
{
	enum { USUAL_WAYS = 8, USUAL_LINE_SIZE = 64 };
	struct host host;
	host_describe(&host);
	struct simulation model = { .of_traffic = host.caches[0].size };
	for (enum cache_name name = CACHE_D1; model.of_traffic && name < CACHE_NAMES; name++) {
		__auto_type cache = &host.caches[name - CACHE_D1];
		if (!cache->size)
			break;
		model.caches[name] = cache_geometry_nearest(
			name, cache->size / MAX(MIN(cache->sharers, threads), 1),
			cache->ways ?: USUAL_WAYS, host.caches[0].line_size ?: USUAL_LINE_SIZE);
	}
	return model;
}

static struct error *count_into(struct output *counts, const struct launch *launch,
				struct translated_pass *pass)
{
	struct counter_options options = { .contexts = CONTEXTS_NONE,
					   .counts_idle_lanes = true,
					   .inlines_calls = true,
					   .simulation = pass->model };
	AUTO(recording_drop) struct recording *rec = recording_new();
	struct error *err = count_program(&options, launch, rec, counts, NULL, &pass->status);
	pass->has_run = recording_fact(rec, FACT_EXIT_STATUS);
	if (err)
		return err;
	pass->status = (int)recording_number(rec, FACT_EXIT_STATUS);
	pass->wall_ns = recording_number(rec, FACT_WALL_NS);
	pass->model_ns = recording_number(rec, FACT_SIMULATION_NS);
	return output_flush(counts);
}

struct error *count_loops_by_translator(const struct launch *launch, struct translated_pass *pass,
					struct counted_loops *out)
{
	static const char name[] = "the counts of instructions";
	pass->status = STATUS_OWN_FAILURE;
	AUTO(output_drop) struct output *counts = NULL;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	struct error *err = output_to_memory(name, &counts);
	if (!err)
		err = count_into(counts, launch, pass);
	if (!err)
		err = recording_file_open_fd(counts->fd, name, &file);
	if (err)
		return err;
	// Pass the notes on only if the count is incomplete. Those of a complete count are about
	// names and callers, which loops do not depend on.
	size_t position = 0;
	if (recording_number(file->rec, FACT_INCOMPLETE))
		for (const char *note;
		     (note = recording_next_fact(file->rec, FACT_NOTE, &position));)
			array_push(&out->notes, string_copy(note));
	// A loop's time is that of the whole run, so a part of its counts would give a false rate.
	if (recording_number(file->rec, FACT_DETACHED))
		return error_advise(error_new("a process left the translator in mid-run"),
				    "build the program with `sear cc`");
	err = binary_loops_find(file, out);
	pass->has_timer = out->has_timer;
	pass->clocked_function = take(&out->clocked_function);
	return err;
}
