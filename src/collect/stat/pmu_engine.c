#include "collect/stat/pmu_engine.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/common/run_facts.h"
#include "pmu/counter.h"
#include "recording/writer.h"

// The other engines count user mode alone, but not every PMU can leave the kernel out.
static struct error *open_instructions(pid_t pid, struct counter *out)
{
	AUTO(machine_release) struct machine machine;
	AUTO(event_choices_release) struct event_choices events = { 0 };
	machine_read("", &machine);
	struct error *err = events_choose(&machine, "instructions:u,instructions", &events);
	if (err)
		return err;
	const char *obstacle = NULL;
	array_for_each (event, &events) {
		obstacle = counter_open(&machine, event, pid, out);
		if (!obstacle)
			return NULL;
	}
	return error_advise(error_new("--engine pmu cannot count: %s", obstacle),
			    "for what works here, see: sear doctor");
}

// The counter does not say where instructions ran, so one made-up function holds them all.
static struct error *write_total(struct recording *rec, const struct child *child, uint64_t total,
				 struct output *out)
{
	text_id name = recording_intern(rec, path_base_name(child->command[0]));
	text_id everything = recording_intern(rec, "[all code]");
	uint32_t process =
		array_push(&rec->processes, (struct process){ child->pid, .name = name });
	uint32_t thread = array_push(&rec->threads, (struct thread){ child->pid, process, name });
	uint32_t function = array_push(&rec->functions, (struct function){ .name = everything });
	uint32_t location = array_push(&rec->locations, (struct location){ 0 });
	array_extend(&rec->location_frames, (size_t)location + 1);
	rec->location_frames.items[location] = array_push(&rec->frames, (struct frame){ function });
	uint32_t stack =
		array_push(&rec->stacks, (struct stack_node){ STACK_CUT_NO_CALLERS, location });
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	writer_add_event(writer, STREAM_INSTRUCTIONS,
			 (uint64_t[]){ [INSN_THREAD] = thread,
				       [INSN_STACK] = stack,
				       [INSN_FIRST_METRIC] = total });
	return writer_finish(writer);
}

struct pmu_run {
	struct recording *rec;
	struct child *child;
	struct counter counter;
	uint64_t start_ns;
};

static struct error *write_count(const struct pmu_run *run, struct recording *rec,
				 struct output *out)
{
	struct reading reading = counter_read(&run->counter);
	if (!reading.running_ns)
		return error_advise(error_new("the instructions counter never ran"),
				    "end other programs that use the counters");
	recording_add_fact(rec, FACT_KIND, "count");
	recording_add_fact(rec, FACT_METRIC, "instructions");
	recording_add_fact(rec, FACT_ENGINE, "pmu");
	recording_add_fact(rec, FACT_CONTEXTS, "none");
	recording_set_number(rec, FACT_WALL_NS,
			     (run->child->end_ns ?: clock_now_ns()) - run->start_ns);
	describe_exit(rec, run->child);
	recording_add_note(
		rec,
		"This count is not exact: it is the CPU's own counter%s, which varies from run to run and knows no functions. For those, use sear record -s snapshot.",
		run->counter.modes == MODES_ALL ? " with the kernel's instructions included" : "");
	double scaling = (double)reading.enabled_ns / (double)reading.running_ns;
	if (reading.running_ns < reading.enabled_ns)
		recording_add_note(
			rec, "The counter was shared with others, and its count is scaled by %.2f.",
			scaling);
	return write_total(rec, run->child, (uint64_t)((double)reading.value * scaling), out);
}

static struct error *write_count_so_far(void *context, struct output *out)
{
	const struct pmu_run *run = context;
	AUTO(recording_drop) struct recording *copy = partial_recording_new(run->rec);
	describe_gap(copy, "sear did not get to the end");
	return write_count(run, copy, out);
}

static void pmu_run_release(struct pmu_run *run)
{
	counter_close(&run->counter);
	child_free(run->child);
}

struct error *pmu_count_program(const struct launch *launch, struct recording *rec,
				struct output *out, struct partial_file *partial, int *status)
{
	*status = STATUS_OWN_FAILURE;
	AUTO(pmu_run_release) struct pmu_run run = { rec };
	struct error *err = child_prepare(launch, &run.child);
	if (!err)
		err = open_instructions(run.child->pid, &run.counter);
	if (err)
		return err;
	run.start_ns = clock_now_ns();
	err = child_start(run.child);
	for (uint64_t wait_ns = FIRST_FLUSH_NS; !child_wait_for(run.child, wait_ns);
	     wait_ns = FLUSH_INTERVAL_NS)
		partial_file_replace(partial, write_count_so_far, &run);
	if (!err)
		err = write_count(&run, rec, out);
	if (!err || run.child->exec_failed)
		*status = run.child->status;
	return err;
}
