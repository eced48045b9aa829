// For --cache-sim, --branch-sim and the traffic of rooflines. The program's code only logs a few
// registers for each segment of a block, and the thread simulates its log in batches.
#include <time.h>

#include "translator/tools/counting.h"
#include "translator/tools/simulator.h"

struct state {
	struct simulator *simulator; // or NULL
	uint64_t iterations, full_logs;
	struct access_log log;
};

static uint32_t state_offset;
// By the index of a thread's stack. Each stays mapped until another thread takes that index.
static struct simulator **simulators;

static bool start(void)
{
	if (!simulation_is_on(&shared->simulation))
		return false;
	state_offset = tool_reserve(sizeof(struct state));
	simulators = own_memory(WIRE_MAX_THREADS * sizeof(void *));
	return true;
}

static const uint64_t *end_of(const struct access_log *log)
{
	return log->words + (log->cursor - ACCESS_LOG_START) / sizeof(uint64_t);
}

// Empties the log. Returns the thread's simulator, or NULL.
static struct simulator *simulate_up_to(struct thread *thread, const uint64_t *end, int weight)
{
	struct state *state = thread_memory(thread, state_offset);
	state->log.cursor = ACCESS_LOG_START;
	if (state->simulator && weight != SKIPPED) {
		state->simulator->id_mask = is_counting(thread) && weight ? UINT32_MAX : 0;
		state->simulator->caches.weight = MAX(weight, 1);
		simulate_records(state->simulator, state->log.words, end);
	}
	return state->simulator;
}

static struct simulator *drain(struct thread *thread)
{
	const struct state *state = thread_memory(thread, state_offset);
	return simulate_up_to(thread, end_of(&state->log), 1);
}

void simulation_drain(struct thread *thread)
{
	if (state_offset)
		drain(thread);
}

static int64_t cpu_ns(void)
{
	struct timespec time = { 0 };
	system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

// A roofline wants to know how much of its pass was the program's own. The third look at the clock
// tells what a look costs.
static void drain_full_log(struct thread *thread, uint32_t block)
{
	enum { ONE_TIMED_IN = 16 };
	(void)block;
	struct state *state = thread_memory(thread, state_offset);
	struct simulator *simulator = state->simulator;
	bool samples = simulator && simulator->counts_traffic;
	int weight = samples ? bursts_weigh(&simulator->bursts, &simulator->caches,
					    segment_of(state->log.words[0])->id)
			     : 1;
	bool is_timed =
		samples && weight != SKIPPED && scramble(++state->full_logs) % ONE_TIMED_IN == 0;
	int64_t start_ns = is_timed ? cpu_ns() : 0;
	simulate_up_to(thread, end_of(&state->log), weight);
	if (!is_timed)
		return;
	int64_t end_ns = cpu_ns(), spent_ns = end_ns - start_ns - (cpu_ns() - end_ns);
	simulator->counts.own_ns += ONE_TIMED_IN * MAX(spent_ns, 0);
}

// The thread may never come back from a system call, or do so with another thread pointer.
static void drain_before_emulation(struct thread *thread, uint32_t block)
{
	(void)block;
	struct simulator *simulator = drain(thread);
	if (simulator)
		simulator->thread_pointer = 0;
}

static void log_segment(const struct probe *at)
{
	// Of the block's segment that was planned last.
	static struct access_plan plan;
	static bool has_record;
	int first = (int)(at->instruction - at->decoded->instructions);
	if (first && first != plan.end)
		return;
	has_record &= first > 0;
	if (shared->simulation.of_caches || shared->simulation.of_traffic)
		arch_plan_accesses(at->decoded, first, &plan);
	else
		plan = (struct access_plan){ .end = at->decoded->length, .word_count = 1 };
	uint32_t tag = segment_add(at->block, at->decoded, first, &plan);
	if (!tag)
		return;
	arch_emit_access_record(at, state_offset + offsetof(struct state, log), tag, &plan,
				has_record ? NULL : drain_full_log);
	has_record = true;
}

static void take_iterations(struct thread *thread, uint32_t block)
{
	(void)block;
	struct state *state = thread_memory(thread, state_offset);
	if (drain(thread))
		simulate_iterations(state->simulator, state->iterations,
				    arch_repeats_backwards(thread));
	state->iterations = 0;
}

static void log_iterations(const struct probe *at)
{
	if (!shared->simulation.of_caches && !shared->simulation.of_traffic)
		return;
	arch_emit_add_iterations(at, state_offset + offsetof(struct state, iterations));
	tool_emit_callback(at, take_iterations);
}

// The last record may stand for instructions that have not run.
static void take_back(struct thread *thread, const struct interruption *stop)
{
	const struct state *state = thread_memory(thread, state_offset);
	const uint64_t *end = end_of(&state->log), *last = state->log.words;
	while (last < end && next_record(last) < end)
		last = next_record(last);
	bool is_cut = last < end && stop->has_begun && segment_of(*last)->block == stop->block &&
		      segment_of(*last)->first < stop->completed + stop->passed_hooks;
	struct simulator *simulator = simulate_up_to(thread, is_cut ? last : end, 1);
	if (!simulator)
		return;
	if (is_cut)
		simulate_part(simulator, last, stop->completed);
	else
		simulate_arrival(simulator, blocks[stop->block].address);
	if (stopped_in_repeat(stop))
		simulate_iterations(simulator, arch_completed_iterations(thread),
				    arch_repeats_backwards(thread));
}

static void start_thread(struct thread *thread, struct thread *maker, bool is_forked)
{
	(void)maker, (void)is_forked;
	struct state *state = thread_memory(thread, state_offset);
	state->log.cursor = ACCESS_LOG_START;
	struct simulator **mapped = &simulators[thread->stack_index];
	if (*mapped)
		system_call(SYS_munmap, *mapped, WIRE_THREAD_SIZE);
	state->simulator = *mapped = NULL;
	if (wire_is_abandoned(shared))
		return;
	uint32_t slot = shared_take_thread();
	if (slot != NO_SLOT)
		state->simulator = *mapped = (struct simulator *)shared_map_thread(slot, NULL);
	if (!state->simulator) {
		report_gap("there was no room to simulate a thread of %s", program_path);
		return;
	}
	state->simulator->counts_traffic = shared->simulation.of_traffic;
	cache_model_init(&state->simulator->caches, &shared->simulation);
	slot_of(thread)->simulated_slot = slot + 1;
}

const struct tool simulation_tool = {
	.start = start,
	.instruction = log_segment,
	.repeat = log_iterations,
	.emulation = drain_before_emulation,
	.interruption = take_back,
	.thread_start = start_thread,
	.thread_end = simulation_drain,
};
