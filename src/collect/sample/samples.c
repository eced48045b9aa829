#include "collect/sample/samples.h"

#include "symbols/kernel_symbols.h"

static uint32_t kernel_module(struct samples *samples)
{
	struct recording *rec = samples->tasks->rec;
	if (!samples->kernel_module) {
		kernel_symbols_read_ahead();
		AUTO_FREE char *boot_id = kernel_boot_id();
		struct module module = { MODULE_KERNEL, recording_intern(rec, "[kernel]") };
		module.build_id = recording_intern(rec, boot_id);
		samples->kernel_module = array_push(&rec->modules, module);
	}
	return samples->kernel_module;
}

static uint32_t add_kernel_frames(struct samples *samples, uint32_t stack,
				  const struct message *message)
{
	const uint64_t *addresses = (const uint64_t *)message->bytes;
	for (size_t i = message->sample.kernel_depth; i--;) {
		if (addresses[i] >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		bool is_innermost = i == 0 || addresses[i - 1] >= (uint64_t)PERF_CONTEXT_MAX;
		struct location location = { kernel_module(samples), addresses[i] - !is_innermost };
		stack = stack_builder_add(&samples->stacks, stack, &location, 1);
	}
	return stack;
}

static void walk_user_stack(struct samples *samples, struct live_process *process,
			    const struct message *message, struct stack_memory *memory)
{
	const struct arch *arch = arch_host();
	struct walk *walk = &samples->walk;
	const struct registers *registers = &message->sample.registers;
	size_t kernel_size = message->sample.kernel_depth * sizeof(uint64_t);
	*memory = (struct stack_memory){
		.sp = registers->value[arch->dwarf_sp],
		.address = registers->value[arch->dwarf_sp],
		.bytes = message->bytes + kernel_size,
		.size = message->size - kernel_size,
		.stopped_tid = message->sample.thread_is_stopped ? message->tid : 0,
		.room = &samples->stopped_stack,
	};
	walk_stack(arch, registers, memory, address_space_find, &process->space, walk);

	// Inside an exec the registers are still the old program's, and inside an exit its memory
	// is gone. There is no user stack then, and the kernel's frames are all there is.
	bool in_kernel = message->sample.in_kernel;
	if (in_kernel &&
	    (!message->sample.has_registers || (process->is_starting && !memory->size))) {
		walk->frames.count = 0;
		walk->end = STACK_COMPLETE;
	} else if (!walk->frames.count) {
		array_push(&walk->frames, (struct location){ 0, registers->value[arch->dwarf_pc] });
	} else {
		process->is_starting = false;
	}
}

static uint32_t user_part(const struct samples *samples, uint32_t stack)
{
	const struct recording *rec = samples->tasks->rec;
	while (stack >= STACK_END_COUNT && samples->kernel_module &&
	       rec->locations.items[rec->stacks.items[stack].location].module ==
		       samples->kernel_module)
		stack = rec->stacks.items[stack].parent;
	return stack;
}

static void write_sample(struct samples *samples, const struct pending_sample *sample)
{
	uint64_t values[SAMPLE_FIRST_METRIC + 1 + MAX_GROUP_EVENTS] = {
		[SAMPLE_TIME] = sample->time_ns,
		[SAMPLE_THREAD] = sample->thread,
		[SAMPLE_STACK] = sample->stack,
		[SAMPLE_FIRST_METRIC] = sample->weight,
	};
	memcpy(values + SAMPLE_FIRST_METRIC + 1, &sample->counted, sizeof(sample->counted));
	samples->written += sample->weight;
	if (samples->waits.period_ns)
		waits_count_sample(&samples->waits, sample->thread,
				   user_part(samples, sample->stack), sample->weight);
	writer_add_event(samples->tasks->writer, STREAM_SAMPLES, values);
	samples->thinned += sample->weight > 1 ? sample->weight : 0;
	samples->largest_weight = MAX(samples->largest_weight, sample->weight);
}

// A stop stands for half the gap before it and half the gap after, and so is written only when the
// next one comes. Giving it the whole gap before would bias the profile, because gaps follow what
// the program does.
static void replace_last_stop(struct samples *samples, uint32_t thread, uint32_t periods_after,
			      struct pending_sample next)
{
	array_extend(&samples->last_stops, (size_t)thread + 1);
	struct pending_sample *last = &samples->last_stops.items[thread];
	if (last->thread && last->weight + periods_after) {
		last->weight += periods_after;
		samples->by_stops += last->weight;
		write_sample(samples, last);
	}
	*last = next;
}

// Stops read no counters, and a timer of their own is no measure of cycles. So with a group, a stop
// only lends its whole stack to the windows that did not count since the last one.
static void move_unclaimed(struct samples *samples, uint32_t thread, struct pending_sample *to)
{
	array_extend(&samples->unclaimed, (size_t)thread + 1);
	struct pending_sample *from = &samples->unclaimed.items[thread];
	to->weight += from->weight;
	for (size_t i = 0; i < MAX_GROUP_EVENTS; i++)
		to->counted.of[i] += from->counted.of[i];
	*from = (struct pending_sample){ 0 };
}

static void add_group_sample(struct samples *samples, uint32_t thread,
			     const struct message *message, struct pending_sample sample)
{
	const struct events *events = samples->depth->events;
	if (message->stopper) {
		if (!sample.thread)
			return;
		sample.weight = 0;
		move_unclaimed(samples, thread, &sample);
		replace_last_stop(samples, thread, 0, sample);
		return;
	}
	sample.weight = 1;
	sample.counted = events->value_count ? counter_deltas_next(&samples->deltas, message->tid,
								   message->sample.ring,
								   &message->sample.totals)
					     : (struct counter_values){ { events->group->period } };
	if (sample.thread) {
		write_sample(samples, &sample);
		return;
	}
	move_unclaimed(samples, thread, &sample);
	samples->unclaimed.items[thread] = sample;
}

void samples_apply(struct samples *samples, struct message *message)
{
	if (message->kind != MESSAGE_MAPPING ||
	    !jit_take_mapping(&samples->jit, samples->tasks, message))
		tasks_apply(samples->tasks, message);
}

void samples_add(struct samples *samples, const struct message *message)
{
	struct tasks *tasks = samples->tasks;
	uint32_t thread = message->stopper ? depth_thread_of(samples->depth, message->stopper)
					   : tasks_thread(tasks, message);
	struct stack_memory memory;
	struct walk *walk = &samples->walk;
	walk_user_stack(samples, tasks_process_of(tasks, thread), message, &memory);
	struct pending_sample sample = { 0 };
	if (depth_observe(samples->depth, thread, message, &memory, walk)) {
		uint32_t stack = stack_builder_add(&samples->stacks, walk->end, walk->frames.items,
						   walk->frames.count);
		sample =
			(struct pending_sample){ tasks_since_start(tasks, message->time_ns), thread,
						 add_kernel_frames(samples, stack, message), 1 };
		samples->in_kernel += message->sample.in_kernel;
	}
	if (samples->depth->events->group) {
		add_group_sample(samples, thread, message, sample);
	} else if (message->stopper) {
		sample.weight = message->periods - message->periods / 2;
		replace_last_stop(samples, thread, message->periods / 2, sample);
	} else if (sample.thread) {
		write_sample(samples, &sample);
	}
}

void samples_add_stopped(struct samples *samples, uint32_t thread, struct task_moment at,
			 const struct registers *registers, uint32_t weight)
{
	struct message message = { MESSAGE_SAMPLE, at.pid, at.tid, at.time_ns,
				   .sample = { *registers, .has_registers = true,
					       .thread_is_stopped = true } };
	struct stack_memory memory;
	struct walk *walk = &samples->walk;
	walk_user_stack(samples, tasks_process_of(samples->tasks, thread), &message, &memory);
	uint32_t stack = stack_builder_add(&samples->stacks, walk->end, walk->frames.items,
					   walk->frames.count);
	write_sample(samples,
		     &(struct pending_sample){ tasks_since_start(samples->tasks, at.time_ns),
					       thread, stack, weight });
}

void samples_end_stops(struct samples *samples, const struct message *stopper_ended)
{
	uint32_t thread = depth_thread_of(samples->depth, stopper_ended->stopper);
	uint32_t periods = stopper_ended->periods;
	if (samples->depth->events->group) {
		array_extend(&samples->last_stops, (size_t)thread + 1);
		struct pending_sample *last = &samples->last_stops.items[thread];
		move_unclaimed(samples, thread, last);
		samples->never_claimed += last->thread ? 0 : last->weight;
		periods = 0;
	}
	replace_last_stop(samples, thread, periods, (struct pending_sample){ 0 });
}

void samples_release(struct samples *samples)
{
	stack_builder_release(&samples->stacks);
	free(samples->walk.frames.items);
	free(samples->last_stops.items);
	free(samples->unclaimed.items);
	counter_deltas_release(&samples->deltas);
	free(samples->stopped_stack.items);
}
