#include "workflow/translated_loops.h"

#include "arch/arch.h"
#include "collect/count/counter.h"
#include "collect/loops/binary_loops.h"

bool can_count_loops_by_translator(void)
{
	return arch_host() == &arch_x86_64;
}

static struct error *count_into(struct output *counts, const struct launch *launch, int *status)
{
	struct counter_options options = { .contexts = CONTEXTS_NONE,
					   .counts_idle_lanes = true,
					   .inlines_calls = true };
	AUTO(recording_drop) struct recording *rec = recording_new();
	struct error *err = count_program(&options, launch, rec, counts, NULL, status);
	if (err)
		return err;
	*status = (int)recording_number(rec, FACT_EXIT_STATUS);
	return output_flush(counts);
}

struct error *count_loops_by_translator(const struct launch *launch, struct counted_loops *out,
					int *status)
{
	static const char name[] = "the counts of instructions";
	*status = STATUS_OWN_FAILURE;
	AUTO(output_drop) struct output *counts = NULL;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	struct error *err = output_to_memory(name, &counts);
	if (!err)
		err = count_into(counts, launch, status);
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
	return binary_loops_find(file, out);
}
