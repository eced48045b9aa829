// Says in which calling context each instruction ran: exactly while that is cheap, and from then on
// by samples of the shadow stack.
//
// No code is added for it. Between two returns the shadow stack only grows, and each frame has the
// time of its call, so one look before a return sees all since the last. An exact thread looks
// before every return. A sampled one looks before the first return after each moment to sample.
#include "translator/tools/contexts.h"

#include "translator/engine/shadow_stack.h"
#include "translator/tools/context_tree.h"
#include "translator/tools/counting.h"

// A look costs as much as some hundred instructions. A thread has so many for free, and one more
// for each so many instructions.
enum { FREE_LOOKS = 200000, INSTRUCTIONS_PER_LOOK = 2000, SHORTEST_PERIOD = 64 };

// Each context also costs sear, and every reader of the recording.
enum { MOST_EXACT_CONTEXTS = 32000 };

// Time is cut into periods, and one moment is drawn from each.
struct sampler {
	uint64_t looks, samples;
	uint64_t period, moment; // the period starts at tree.accounted
};

static uint32_t sampler_offset;

static bool start(void)
{
	if (shared->contexts == WIRE_NO_CONTEXTS)
		return false;
	context_trees_start();
	sampler_offset = tool_reserve(sizeof(struct sampler));
	return true;
}

static bool is_sampled(struct thread *thread)
{
	return slot_of(thread)->tree.exact_cost;
}

static uint64_t counted_until(struct thread *thread, uint64_t time)
{
	return time - slot_of(thread)->paused_time - WIRE_START_TIME;
}

static uint64_t age_at(struct thread *thread, uint64_t time)
{
	return slot_of(thread)->tree.age_at_start + counted_until(thread, time);
}

// The frame after the last that has its context, or NULL.
static struct wire_frame *next_frame(struct thread *thread)
{
	return context_last_frame(thread) < thread->top ? context_last_frame(thread) + 1 : NULL;
}

// The edge to the stub that the code of the frame's edge has run a copy of, or 0.
static uint32_t stub_before(const struct wire_frame *frame)
{
	return frame->call & WIRE_PASSED_STUB ? frame_edge(frame)->via : 0;
}

static uint64_t start_of_call(const struct wire_frame *frame)
{
	return frame->entered -
	       (stub_before(frame) ? edge_stub_length(wire_call_edge(frame->call)) : 0);
}

static uint32_t stub_context(struct thread *thread, const struct wire_frame *frame)
{
	context_make_room(thread);
	return context_of_call(thread, frame[-1].context, stub_before(frame));
}

// A frame that was about to be popped may be looked at again.
static void mark_as_seen(struct wire_frame *frame)
{
	frame->call &= ~(WIRE_IS_CALL | WIRE_PASSED_STUB);
}

static void descend_exactly(struct thread *thread, struct wire_frame *frame)
{
	if (stub_before(frame))
		context_at(thread, stub_context(thread, frame))->calls++;
	context_descend(thread);
	if (frame->call & WIRE_IS_CALL)
		context_at(thread, frame->context)->calls++;
	mark_as_seen(frame);
}

uint32_t contexts_find(struct thread *thread, uint64_t time)
{
	struct wire_frame *frame;
	while ((frame = next_frame(thread)) && frame->entered <= time) {
		if (is_sampled(thread))
			context_descend(thread);
		else
			descend_exactly(thread, frame);
	}
	slot_of(thread)->tree.resolved = time;
	context_make_room(thread);
	return frame && start_of_call(frame) <= time ? stub_context(thread, frame)
						     : context_last_frame(thread)->context;
}

static void account_until(struct thread *thread, uint32_t context, uint64_t time)
{
	struct wire_tree *tree = &slot_of(thread)->tree;
	if (time <= tree->accounted)
		return;
	context_at(thread, context)->self += time - tree->accounted;
	tree->accounted = time;
}

static void look_exactly(struct thread *thread, uint64_t time)
{
	for (struct wire_frame *frame; (frame = next_frame(thread));) {
		account_until(thread, frame[-1].context, start_of_call(frame));
		if (stub_before(frame))
			account_until(thread, stub_context(thread, frame), frame->entered);
		descend_exactly(thread, frame);
	}
	account_until(thread, thread->top->context, time);
	slot_of(thread)->tree.resolved = time;
}

// Threads that do the same work must not make the same errors, so each has a seed of its own.
static void draw_moment(struct thread *thread, struct sampler *sampler)
{
	uint64_t start = slot_of(thread)->tree.accounted;
	sampler->period = age_at(thread, start) / WIRE_SAMPLES_PER_LIFE;
	sampler->moment =
		start +
		(uint64_t)((unsigned __int128)scramble(thread->lineage + ++sampler->samples) *
				   sampler->period >>
			   64);
	thread->deadline = sampler->moment + 1;
}

static void take_samples(struct thread *thread, struct sampler *sampler, uint64_t time)
{
	if (sampler->moment < time)
		context_check_depth(thread);
	while (sampler->moment < time) {
		context_at(thread, contexts_find(thread, sampler->moment))->sampled +=
			sampler->period;
		slot_of(thread)->tree.accounted += sampler->period;
		draw_moment(thread, sampler);
	}
}

static bool is_too_dear(struct thread *thread, const struct sampler *sampler, uint64_t time)
{
	return shared->contexts == WIRE_AUTOMATIC &&
	       (sampler->looks > FREE_LOOKS + counted_until(thread, time) / INSTRUCTIONS_PER_LOOK ||
		slot_of(thread)->tree.count > MOST_EXACT_CONTEXTS) &&
	       age_at(thread, time) >= (uint64_t)SHORTEST_PERIOD * WIRE_SAMPLES_PER_LIFE;
}

static void catch_up(struct thread *thread, uint64_t time)
{
	struct sampler *sampler = thread_memory(thread, sampler_offset);
	if (!is_counting(thread))
		return;
	if (is_sampled(thread)) {
		take_samples(thread, sampler, time);
	} else if (shared->contexts == WIRE_BY_INSTRUCTION) {
		block_log_drain(thread);
		contexts_find(thread, time);
	} else {
		look_exactly(thread, time);
		sampler->looks++;
		if (is_too_dear(thread, sampler, time)) {
			slot_of(thread)->tree.exact_cost = counted_until(thread, time);
			draw_moment(thread, sampler);
		}
	}
}

static void before_return(struct thread *thread, const struct wire_frame *kept)
{
	catch_up(thread, thread->now);
	context_forget_above(thread, kept);
}

// Its frame may have the place and the time of one that code in the cache has just popped.
static void enter(struct thread *thread)
{
	context_forget_above(thread, thread->top - 1);
}

static void reenter(struct thread *thread, uint32_t edge)
{
	catch_up(thread, thread->now);
	if (is_counting(thread) && !is_sampled(thread) &&
	    edges[edge].function == frame_edge(thread->top)->function)
		context_at(thread, thread->top->context)->calls++;
}

void contexts_pause(struct thread *thread, uint64_t time)
{
	if (shared->contexts == WIRE_NO_CONTEXTS)
		return;
	catch_up(thread, time);
	thread->deadline = NO_DEADLINE;
}

// The calls that were made during the pause get their contexts, and do not count.
void contexts_resume(struct thread *thread, const struct wire_frame *top, uint64_t pause)
{
	struct sampler *sampler = thread_memory(thread, sampler_offset);
	struct wire_tree *tree = &slot_of(thread)->tree;
	if (shared->contexts == WIRE_NO_CONTEXTS)
		return;
	context_forget_above(thread, top);
	context_check_depth(thread);
	while (context_last_frame(thread) < top)
		mark_as_seen(context_descend(thread));
	tree->resolved = thread->now;
	tree->accounted = is_sampled(thread) ? tree->accounted + pause : thread->now;
	sampler->moment += pause;
	thread->deadline = is_sampled(thread) ? sampler->moment + 1 : 0;
}

// The age is rounded down to a power of two, so that a maker whose count varies a little, as it
// waits for others, does not change this thread's samples.
static void start_thread(struct thread *thread, struct thread *maker, bool is_forked)
{
	(void)is_forked;
	uint64_t age = maker ? age_at(maker, slot_of(maker)->paused_since ?: maker->now) : 0;
	slot_of(thread)->tree.age_at_start = age ? 1UL << (63 - __builtin_clzl(age)) : 0;
	slot_of(thread)->tree.accounted = thread->now;
	thread->deadline = is_counting(thread) ? 0 : NO_DEADLINE;
}

// The thread may be killed while it waits, or be replaced by an exec.
static void before_system_call(struct thread *thread, uint32_t block)
{
	if (blocks[block].last_kind == SYSTEM_CALL)
		catch_up(thread, thread->now - 1);
}

static void end_thread(struct thread *thread)
{
	catch_up(thread, thread->now);
}

const struct tool contexts_tool = {
	.start = start,
	.dispatched_entry = enter,
	.dispatched_reentry = reenter,
	.catch_up = before_return,
	.emulation = before_system_call,
	.thread_start = start_thread,
	.thread_end = end_thread,
};
