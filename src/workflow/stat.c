#include "workflow/stat.h"

#include <inttypes.h>

#include "analysis/profile/profile.h"
#include "base/text.h"
#include "collect/common/run_facts.h"
#include "collect/stat/totals.h"
#include "process/input_replay.h"
#include "process/signals.h"
#include "workflow/count.h"
#include "workflow/self_test.h"

#define SOFTWARE_EVENTS "cpu_clock,cpu_migrations,page_faults,context_switches"
#define USUAL_EVENTS                                                            \
	"cycles,instructions,llc_references,llc_misses,branches,branch_misses," \
	"stalled_cycles_backend,stalled_cycles_frontend," SOFTWARE_EVENTS
// With --topdown there are fewer events, so that they take less counter time from the events for
// issue slots.
#define TOPDOWN_EVENTS "cycles,instructions," SOFTWARE_EVENTS

#define NO_ROOM "there was no room to keep the input, so give it as a file, with < FILE"

static const char *const exact_names[] = { "instructions", "branches" };

static bool must_end(const struct recording *rec)
{
	return signals_interrupted() || recording_number(rec, FACT_EXIT_SIGNAL);
}

static struct error *repeat(const struct stat_settings *settings,
			    const struct totals_request *request, struct input_replay *input,
			    struct collector_run *run, struct counter_totals *totals)
{
	int first_status = 0;
	uint64_t due_ns = clock_now_ns() + FIRST_FLUSH_NS;
	for (uint32_t number = 0; number < settings->runs; number++) {
		if (number && clock_now_ns() >= due_ns) {
			due_ns = clock_now_ns() + FLUSH_INTERVAL_NS;
			totals_write_partial(request, run->rec, totals);
		}
		if (number && input->lost_input) {
			recording_add_note(run->rec, "Repeating ended after run %u: " NO_ROOM ".",
					   number);
			break;
		}
		size_t count_before = totals->count;
		struct error *err = (number ? input_replay_begin_again(input) : NULL)
					    ?: totals_of_run(request, run->launch, number, run->rec,
							     totals, &run->status);
		input_replay_end(input);
		if (err)
			return err;
		first_status = number ? first_status : run->status;
		if (settings->runs == 1 || (run->status == first_status && !must_end(run->rec)))
			continue;
		// A run that ended otherwise did other work, and would spoil the mean.
		if (number) {
			totals->count = count_before;
			recording_set_number(run->rec, FACT_RUNS, number);
		}
		recording_add_note(
			run->rec,
			"Repeating ended at run %u of %" PRIu64 ", which had status %d%s.",
			number + 1, settings->runs, run->status, number ? " and is left out" : "");
		break;
	}
	return NULL;
}

static void replace_totals(struct recording *rec, struct counter_totals *totals, const char *name,
			   uint64_t count)
{
	array_for_each (total, totals) {
		if (!text_equal(recording_text(rec, total->name), name))
			continue;
		total->source = recording_intern(rec, "translator");
		// The exact count comes from a single run and has no spread, so it replaces the
		// first run's reading and the others are cleared.
		total->reading =
			(struct reading){ total->run ? 0 : count, !total->run, !total->run };
	}
	AUTO_FREE char *description = string_format("Exact count of %s in user mode", name);
	recording_set_fact_about(rec, FACT_DESCRIPTION, name, description);
}

static struct error *count_exactly(struct collector_run *run, struct input_replay *input,
				   struct counter_totals *totals)
{
	if (input->lost_input)
		return error_new(NO_ROOM);
	struct count_settings settings = { .engine = ENGINE_TRANSLATOR };
	struct record_job job = { .collector = count_collector, .options = &settings };
	struct collector_run exact = { .launch = run->launch };
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = input_replay_begin_again(input) ?: record_program(&job, &exact, &file);
	input_replay_end(input);
	if (!err)
		err = profile_load(file, &(struct filter){ 0 }, &profile);
	if (err)
		return err;
	if (recording_number(file->rec, FACT_INCOMPLETE))
		return error_new("part of it could not be counted, and sear count says why");
	if (exact.status != run->status)
		return error_new("it ended with status %d, not %d", exact.status, run->status);
	replace_totals(run->rec, totals, "instructions", profile->total);
	if (recording_fact(file->rec, FACT_BRANCHES))
		replace_totals(run->rec, totals, "branches",
			       recording_number(file->rec, FACT_BRANCHES));
	return NULL;
}

static struct error *choose_events(const struct stat_settings *settings,
				   const struct machine *machine, struct event_choices *out)
{
	struct error *err = events_choose(machine,
					  settings->events
						  ?: settings->topdown ? TOPDOWN_EVENTS
								       : USUAL_EVENTS,
					  out);
	for (size_t i = 0; !err && settings->exact && i < COUNT_OF(exact_names); i++) {
		bool is_there = false;
		array_for_each (event, out)
			is_there |= text_equal(event->name, exact_names[i]);
		if (!is_there)
			err = events_choose(machine, exact_names[i], out);
	}
	return err;
}

struct error *stat_collector(const void *options, struct collector_run *run)
{
	const struct stat_settings *settings = options;
	if (settings->exact && translator_obstacle())
		return error_advise(
			error_new("--exact is not available: %s", translator_obstacle()),
			"use: sear count");
	AUTO(machine_release) struct machine machine;
	AUTO(event_choices_release) struct event_choices events = { 0 };
	AUTO_ARRAY struct counter_totals totals = { 0 };
	machine_read("", &machine);
	struct totals_request request = { &machine, &events, settings->topdown, &run->partial };
	partial_file_open(&run->partial, run->out);
	struct error *err = choose_events(settings, &machine, &events);
	if (!err && run->attachment) {
		run->status = 0;
		attachment_catch_signals();
		err = totals_of_attachment(&request, run->attachment, settings->duration_ns,
					   run->rec, &totals);
		attachment_restore_signals();
		return err ?: totals_write(run->rec, &totals, run->out);
	}
	AUTO(input_replay_release) struct input_replay input = input_replay_init();
	if (!err && (settings->runs > 1 || settings->exact))
		err = input_replay_begin_first(REPLAY_AND_READ_ON, &input);
	if (!err)
		err = repeat(settings, &request, &input, run, &totals);
	if (err)
		return err;
	if (settings->exact && !signals_interrupted()) {
		totals_write_partial(&request, run->rec, &totals);
		AUTO(error_drop) struct error *failure = count_exactly(run, &input, &totals);
		if (failure)
			recording_add_note(run->rec,
					   "The run under the translator is not used: %s.",
					   failure->message);
	} else if (!machine.pmu_count) {
		recording_set_number(run->rec, FACT_EXACT_WOULD_HELP, true);
	}
	return totals_write(run->rec, &totals, run->out);
}
