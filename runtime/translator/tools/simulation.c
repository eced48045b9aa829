// For --cache-sim, --branch-sim and the traffic of rooflines. The program's code only logs a few
// registers for each block, and the thread simulates its log in batches.
#include <time.h>

#include "translator/engine/shadow_stack.h"
#include "translator/tools/counting.h"
#include "translator/tools/segment_replay.h"
#include "translator/tools/simulator.h"

// In bytes. A roofline's log leaves most of the real first-level cache to the program, and bursts
// are measured in such logs. A longer one keeps the program's code and that of its replay from
// evicting each other so often.
enum { TRAFFIC_LOG_SIZE = 6 << 10, EVENT_LOG_SIZE = ACCESS_LOG_FULL };
// For that reason, too, full logs of events wait and are simulated together. A thread that is
// killed loses them, so they are only a small share of those that it has filled.
enum { MOST_WAITING = 31, LOGS_FOR_ONE_WAITING = 256 };
// From one log to the next whose end has the right address.
enum { LOG_DISTANCE = 2 * ACCESS_LOG_FULL };
// For a block, the stub and the calls that follow it, and the record that ends a log.
enum {
	SPARE_SIZE = (3 * WIRE_MAX_BLOCK_LENGTH * MAX_RECORD_WORDS + MAX_SCALABLE_WORDS) *
		     sizeof(uint64_t)
};

struct state {
	uint64_t *cursor, *log, *log_end;
	struct simulator *simulator; // or NULL
	uint64_t iterations, full_logs;
	// For traffic. Each block with a record takes one off, and writes that only if the result
	// is negative. While `passes_over` holds, what is in the log means nothing.
	int64_t countdown;
	bool passes_over;
	// They lie before the log at hand.
	uint32_t waiting_count;
	struct {
		uint64_t *end, arrival;
	} waiting[MOST_WAITING];
	// The logs lie in here, wherever their ends have the right addresses.
	char room[EVENT_LOG_SIZE + (MOST_WAITING + 1) * LOG_DISTANCE + SPARE_SIZE];
};

static const struct access_plan only_tag = { .word_count = 1 };
static uint32_t state_offset;
// By the index of a thread's stack. Each stays mapped until another thread takes that index.
static struct simulator **simulators;

static bool start(void)
{
	if (!simulation_is_on(&shared->simulation))
		return false;
	state_offset = tool_reserve(sizeof(struct state));
	simulators = own_memory(WIRE_MAX_THREADS * sizeof(void *));
	pieces_start(simulate_failure);
	segments_start();
	return true;
}

static uint64_t *log_before(uint64_t *log, uint32_t count)
{
	return log - count * (LOG_DISTANCE / sizeof(*log));
}

// Empties the logs, after which the thread went on at `arrival`. Returns its simulator, or NULL.
static struct simulator *simulate_up_to(struct thread *thread, uint64_t *end, uint64_t arrival,
					int weight)
{
	struct state *state = thread_memory(thread, state_offset);
	bool has_records = !state->passes_over && weight != SKIPPED;
	uint64_t *log = state->log;
	uint32_t waiting_count = state->waiting_count;
	state->cursor = state->log = log_before(log, waiting_count);
	state->waiting_count = 0;
	state->countdown = -1;
	state->passes_over = false;
	if (state->simulator && has_records) {
		simulator_weigh(state->simulator, is_counting(thread) ? weight : 0);
		for (uint32_t i = 0; i < waiting_count; i++)
			simulate_records(state->simulator, log_before(log, waiting_count - i),
					 state->waiting[i].end, state->waiting[i].arrival);
		simulate_records(state->simulator, log, end, arrival);
	}
	return state->simulator;
}

static struct simulator *drain_before(struct thread *thread, uint64_t arrival)
{
	const struct state *state = thread_memory(thread, state_offset);
	return simulate_up_to(thread, state->cursor, arrival, 1);
}

// For the dispatcher's hooks. Where a branch may have come last, it has set the thread's `pc`.
static struct simulator *drain(struct thread *thread)
{
	return drain_before(thread, thread->pc);
}

static int64_t cpu_ns(void)
{
	struct timespec time = { 0 };
	system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

// The record that is about to be written fills the log, so the next comes back to
// take_full_traffic_log().
static void pass_over(struct state *state, int64_t blocks_in_log)
{
	state->countdown = UNWRITTEN_LOGS * blocks_in_log;
	state->passes_over = true;
	state->cursor = state->log_end - 1;
}

// Bursts go by the first record of each log. With logs of one size, a loop might always start those
// that are skipped with one record, and those that make up for them with another.
static void vary_log_size(struct state *state)
{
	enum { MOST_WORDS = 64 };
	state->cursor = state->log = state->log_end - TRAFFIC_LOG_SIZE / sizeof(uint64_t) +
				     scramble(~state->full_logs) % MOST_WORDS;
}

static void take_full_event_log(struct thread *thread, uint32_t block)
{
	struct state *state = thread_memory(thread, state_offset);
	uint64_t may_wait = ++state->full_logs / LOGS_FOR_ONE_WAITING;
	if (state->waiting_count >= MIN(may_wait, MOST_WAITING)) {
		drain_before(thread, blocks[block].address);
		return;
	}
	state->waiting[state->waiting_count].end = state->cursor;
	state->waiting[state->waiting_count++].arrival = blocks[block].address;
	state->cursor = state->log += LOG_DISTANCE / sizeof(uint64_t);
}

// A roofline wants to know how much of its pass was the program's own. The third look at the clock
// tells what a look costs.
static void take_full_traffic_log(struct thread *thread, uint32_t block)
{
	enum { ONE_TIMED_IN = 16 };
	struct state *state = thread_memory(thread, state_offset);
	struct simulator *simulator = state->simulator;
	bool samples = simulator && !state->passes_over;
	int64_t blocks_in_log = -state->countdown;
	int weight = samples ? bursts_weigh(&simulator->bursts, &simulator->caches,
					    segment_of(state->log)->id)
			     : 1;
	state->full_logs += samples;
	bool is_timed =
		samples && weight != SKIPPED && scramble(state->full_logs) % ONE_TIMED_IN == 0;
	int64_t start_ns = is_timed ? cpu_ns() : 0;
	simulate_up_to(thread, state->cursor, blocks[block].address, weight);
	if (samples)
		vary_log_size(state);
	if (weight == SKIPPED && simulator->bursts.phase == SKIPS)
		pass_over(state, blocks_in_log);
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
		simulator->caches.state.thread_pointer = 0;
}

static bool is_regular(const struct access_plan *plan)
{
	return !plan->access_count || plan->accesses[0].kind < REPEATED_ACCESS;
}

static void emit_record(const struct probe *at, uint32_t tag, const struct access_plan *plan,
			bool is_first)
{
	uint32_t countdown = state_offset + offsetof(struct state, countdown);
	bool may_pass_over = shared->simulation.of_traffic;
	if (may_pass_over && is_first)
		arch_emit_add(at, &(struct addition){ countdown, -1 }, 1);
	// The upper half shows the sign.
	uint8_t *skip = may_pass_over ? arch_emit_if(at, countdown + sizeof(uint32_t)) : NULL;
	bool has_room = !is_first && plan->word_count <= MAX_RECORD_WORDS;
	tool_callback *when_full = may_pass_over ? take_full_traffic_log : take_full_event_log;
	arch_emit_access_record(at, state_offset + offsetof(struct state, cursor), tag, plan,
				has_room ? NULL : when_full);
	if (may_pass_over)
		arch_emit_end_if(at, skip);
}

// Entries and exits rely on each block to see whether the log is full.
static void log_block_without_room(const struct probe *at)
{
	emit_record(at, segment_tag(LAST_SEGMENT, 0), &only_tag, true);
}

// A block has one record, to which each plan adds its words. Only an irregular access has its own.
static void log_accesses(const struct probe *at)
{
	// Of the block at hand.
	static struct access_plan plan;
	static bool has_record, is_open;
	int first = (int)(at->instruction - at->decoded->instructions);
	if (first && first != plan.end)
		return;
	has_record &= first > 0;
	if (shared->simulation.of_caches || shared->simulation.of_traffic)
		arch_plan_accesses(at->decoded, first, &plan);
	else
		plan = (struct access_plan){ .end = at->decoded->length, .word_count = 1 };
	if (is_open && !is_regular(&plan)) {
		segment_close(at->decoded);
		is_open = false;
	}
	bool opens = !is_open && (plan.access_count || !shared->simulation.of_traffic);
	uint32_t tag = opens ? segment_open(at->block, at->decoded, first) : 0;
	if (opens && !tag && !first)
		log_block_without_room(at);
	if (!is_open && !tag)
		return;
	segment_extend(at->decoded, first, &plan);
	if (tag || plan.word_count > 1)
		emit_record(at, tag, &plan, !has_record);
	has_record = true;
	is_open = is_regular(&plan) && plan.end < at->decoded->length;
	if (!is_open)
		segment_close(at->decoded);
}

// As in call_graph.c. The traffic of a roofline is not kept for calls.
static bool has_own_events(uint32_t call)
{
	return !shared->simulation.of_traffic && wire_call_nesting(call) != WIRE_ALONG_EDGE;
}

static void log_call(const struct probe *at, uint32_t tag, tool_callback *when_full)
{
	if (tag)
		arch_emit_access_record(at, state_offset + offsetof(struct state, cursor), tag,
					&only_tag, when_full);
}

static void log_entry(const struct probe *at, uint32_t call)
{
	if (call & WIRE_PASSED_STUB && !shared->simulation.of_traffic)
		segments_claim_stub(wire_call_edge(call));
	if (has_own_events(call))
		log_call(at, segment_add_entry(call, blocks[at->block].address), NULL);
}

// Frames are popped after a return, or after a branch back into their chain of tail calls.
static void drain_in_pad(struct thread *thread, uint32_t block)
{
	(void)block;
	drain_before(thread,
		     thread->cycle.start ? blocks[edges[thread->cycle.edge].callee].address : 0);
}

// Only the pads of tail calls follow each other without a block between them.
static void log_exit(const struct probe *at, uint32_t call)
{
	if (has_own_events(call))
		log_call(at, segment_add_exit(call), call & WIRE_IS_TAIL ? drain_in_pad : NULL);
}

static void pass_call(struct thread *thread, uint32_t call, bool leaves)
{
	const struct state *state = thread_memory(thread, state_offset);
	if (!state->simulator || !has_own_events(call))
		return;
	translator_lock();
	uint32_t id = simulated_call_id(call);
	translator_unlock();
	simulate_call(state->simulator, id, call, leaves);
}

static void pass_top_call(struct thread *thread, bool leaves)
{
	if (!has_own_events(thread->top->call) || !is_counting(thread))
		return;
	drain(thread);
	pass_call(thread, thread->top->call, leaves);
}

static void enter(struct thread *thread)
{
	pass_top_call(thread, false);
}

static void leave(struct thread *thread)
{
	pass_top_call(thread, true);
}

// For a pause, all open calls end, and afterwards they begin again.
void simulation_switch(struct thread *thread, const struct wire_frame *top, bool pauses)
{
	struct simulator *simulator = state_offset ? drain(thread) : NULL;
	if (!simulator)
		return;
	simulator_weigh(simulator, 1);
	for (; top > first_frame(thread); top--)
		pass_call(thread, top->call, pauses);
}

static bool allows_inlining(void)
{
	return shared->simulation.of_traffic;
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
	uint64_t *end = state->passes_over ? state->log : state->cursor, *last = state->log;
	while (last < end && last + segment_of(last)->word_count < end)
		last += segment_of(last)->word_count;
	bool is_cut = last < end && stop->has_begun && segment_of(last)->block == stop->block &&
		      segment_of(last)->first < stop->completed + stop->passed_hooks;
	struct simulator *simulator =
		simulate_up_to(thread, is_cut ? last : end, blocks[stop->block].address, 1);
	if (!simulator)
		return;
	if (is_cut)
		simulate_part(simulator, last, stop->completed);
	if (stopped_in_repeat(stop))
		simulate_iterations(simulator, arch_completed_iterations(thread),
				    arch_repeats_backwards(thread));
}

static void start_thread(struct thread *thread, struct thread *maker, bool is_forked)
{
	(void)maker, (void)is_forked;
	struct state *state = thread_memory(thread, state_offset);
	char *end = state->room + EVENT_LOG_SIZE;
	end += (ACCESS_LOG_FULL - (uintptr_t)end) % LOG_DISTANCE;
	state->log_end = (uint64_t *)end;
	state->cursor = state->log =
		(uint64_t *)(end -
			     (shared->simulation.of_traffic ? TRAFFIC_LOG_SIZE : EVENT_LOG_SIZE));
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
	simulator_init(state->simulator, &shared->simulation);
	slot_of(thread)->simulated_slot = slot + 1;
}

static void end_thread(struct thread *thread)
{
	drain(thread);
}

const struct tool simulation_tool = {
	.start = start,
	.instruction = log_accesses,
	.repeat = log_iterations,
	.entry = log_entry,
	.exit = log_exit,
	.dispatched_entry = enter,
	.dispatched_exit = leave,
	.allows_inlining = allows_inlining,
	.emulation = drain_before_emulation,
	.interruption = take_back,
	.thread_start = start_thread,
	.thread_end = end_thread,
};
