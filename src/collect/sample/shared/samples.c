#include "collect/sample/shared/samples.h"

#include "symbols/kernel_symbols.h"

struct samples samples_init(struct tasks *tasks, uint64_t event_period, bool has_totals)
{
	return (struct samples){ tasks, event_period, has_totals, stack_builder_init(tasks->rec) };
}

void samples_apply(struct samples *samples, struct message *message)
{
	if (message->kind != MESSAGE_MAPPING ||
	    !jit_take_mapping(&samples->jit, samples->tasks, message))
		tasks_apply(samples->tasks, message);
}

struct sample samples_begin(struct samples *samples, const struct message *message)
{
	struct sample sample = { tasks_since_start(samples->tasks, message->time_ns),
				 tasks_thread(samples->tasks, message),
				 .weight = 1 + message->sample.skipped };
	tasks_try_for_files(samples->tasks, sample.thread);
	if (samples->has_totals)
		sample.counted = counter_deltas_next(&samples->deltas, message->tid,
						     message->sample.ring, &message->sample.totals);
	else
		sample.counted.of[0] = samples->event_period * sample.weight;
	return sample;
}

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

uint32_t samples_stack(struct samples *samples, const struct walk *walk,
		       const struct message *message)
{
	uint32_t stack = stack_builder_add(&samples->stacks, walk->end, walk->frames.items,
					   walk->frames.count);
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

void samples_walk(struct samples *samples, uint32_t thread, const struct message *message,
		  const struct message *outer)
{
	const struct arch *arch = arch_host();
	struct live_process *process = tasks_process_of(samples->tasks, thread);
	struct walk *walk = &samples->walk;
	struct stack_memory *memory = &samples->memory;
	const struct registers *registers = &message->sample.registers;
	size_t kernel_size = message->sample.kernel_depth * sizeof(uint64_t);
	struct stack_piece window = { registers->value[arch->dwarf_sp],
				      message->bytes + kernel_size, message->size - kernel_size };
	*memory = (struct stack_memory){
		.pieces = { window },
		.stopped_tid = message->sample.thread_is_stopped ? message->tid : 0,
		.room = &samples->stopped_stack,
		.tid = message->tid,
	};
	if (outer)
		memcpy(memory->pieces + 1, outer->outer.pieces, sizeof(outer->outer.pieces));
	const struct interpreted_process *interpreted =
		interpreters_find(&samples->interpreters, samples->tasks, thread);
	walk->registers = interpreted ? &samples->interpreters.registers : NULL;
	walk_stack(arch, registers, memory, address_space_find, &process->space, walk);
	samples->walk_used_probe =
		interpreted &&
		interpreters_rewrite(interpreted, registers, memory,
				     outer ? outer->outer.findings : message->sample.findings,
				     walk);

	// Inside an exec the registers are still the old program's, and inside an exit its memory
	// is gone. There is no user stack then, and the kernel's frames are all there is.
	bool in_kernel = message->sample.in_kernel;
	if (in_kernel &&
	    (!message->sample.has_registers || (process->is_starting && !window.size))) {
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

void samples_write(struct samples *samples, const struct sample *sample)
{
	uint64_t values[SAMPLE_FIRST_METRIC + 1 + MAX_GROUP_EVENTS] = {
		[SAMPLE_TIME] = sample->time_ns,
		[SAMPLE_THREAD] = sample->thread,
		[SAMPLE_STACK] = sample->stack,
		[SAMPLE_FIRST_METRIC] = sample->weight,
	};
	memcpy(values + SAMPLE_FIRST_METRIC + 1, &sample->counted, sizeof(sample->counted));
	uint32_t user_stack = user_part(samples, sample->stack);
	samples->taken++;
	samples->written += sample->weight;
	samples->in_kernel += user_stack != sample->stack ? sample->weight : 0;
	if (samples->waits.period_ns)
		waits_count_sample(&samples->waits, sample->thread, user_stack, sample->weight);
	writer_add_event(samples->tasks->writer, STREAM_SAMPLES, values);
	samples->thinned += sample->weight > 1 ? sample->weight : 0;
	samples->largest_weight = MAX(samples->largest_weight, sample->weight);
}

void sample_absorb(struct sample *to, struct sample *from)
{
	to->weight += from->weight;
	for (size_t i = 0; i < MAX_GROUP_EVENTS; i++)
		to->counted.of[i] += from->counted.of[i];
	*from = (struct sample){ 0 };
}

void samples_write_walk(struct samples *samples, uint32_t thread, uint64_t time_ns, uint32_t weight)
{
	const struct walk *walk = &samples->walk;
	uint32_t stack = stack_builder_add(&samples->stacks, walk->end, walk->frames.items,
					   walk->frames.count);
	samples_write(samples, &(struct sample){ tasks_since_start(samples->tasks, time_ns), thread,
						 stack, weight });
}

void samples_release(struct samples *samples)
{
	stack_builder_release(&samples->stacks);
	free(samples->walk.frames.items);
	counter_deltas_release(&samples->deltas);
	free(samples->stopped_stack.items);
}
