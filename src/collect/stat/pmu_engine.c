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

struct error *pmu_count_program(const struct launch *launch, struct recording *rec,
				struct output *out, int *status)
{
	*status = STATUS_OWN_FAILURE;
	AUTO(child_drop) struct child *child = NULL;
	AUTO(counter_close) struct counter counter = { 0 };
	struct error *err = child_prepare(launch, &child);
	if (!err)
		err = open_instructions(child->pid, &counter);
	if (err)
		return err;
	uint64_t start_ns = clock_now_ns();
	err = child_start(child);
	child_wait(child);
	struct reading reading = counter_read(&counter);
	if (!err && !reading.running_ns)
		return error_advise(error_new("the instructions counter never ran"),
				    "end other programs that use the counters");
	*status = child->status;
	if (err)
		return err;

	recording_add_fact(rec, "kind", "count");
	recording_add_fact(rec, "metric", "instructions");
	recording_add_fact(rec, "engine", "pmu");
	recording_add_fact(rec, "contexts", "none");
	recording_set_number(rec, "wall_ns", clock_now_ns() - start_ns);
	describe_exit(rec, child);
	recording_add_note(
		rec,
		"This count is not exact: it is the CPU's own counter%s, which varies from run to run and knows no functions. For those, use sear record -s snapshot.",
		counter.modes == MODES_ALL ? " with the kernel's instructions included" : "");
	double scaling = (double)reading.enabled_ns / (double)reading.running_ns;
	if (reading.running_ns < reading.enabled_ns)
		recording_add_note(
			rec, "The counter was shared with others, and its count is scaled by %.2f.",
			scaling);
	return write_total(rec, child, (uint64_t)((double)reading.value * scaling), out);
}
