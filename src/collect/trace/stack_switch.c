#include "collect/trace/stack_switch.h"

// Saved calls are kept by a token, which has one of these kinds in its top bits.
#define FORK_TOKEN (UINT64_C(1) << 63)
#define PLACE_TOKEN (UINT64_C(1) << 62)

static struct shadow_frames *saved_calls(struct session *session, uint64_t token)
{
	uint32_t *known = map_slot(&session->saved_by_token, token);
	if (!*known)
		*known = array_push(&session->saved_calls, (struct shadow_frames){ 0 }) + 1;
	return &session->saved_calls.items[*known - 1];
}

static uint64_t context_token(const struct traced_thread *thread, uint64_t address)
{
	return (address ^ (uint64_t)thread->process << 40) % PLACE_TOKEN;
}

// The key of a suspended coroutine is the range of addresses that holds its innermost call. It
// names no thread, since any thread of the process may resume the coroutine.
static uint64_t place_token(const struct traced_thread *thread, uint32_t sp)
{
	return PLACE_TOKEN | (uint64_t)thread->process << 32 | sp / NEAR_WORDS;
}

static int32_t words_above(uint32_t sp, const struct shadow_frame *call)
{
	return (int32_t)(sp - call->sp);
}

static bool is_near(int32_t words)
{
	return words > -NEAR_WORDS && words < NEAR_WORDS;
}

static const struct shadow_frame *innermost(const struct shadow_frames *calls)
{
	return &calls->items[calls->count - 1];
}

// Whether this event could continue the saved calls. A near address is not enough, since a new
// coroutine may reuse the stack of an abandoned one.
static bool could_go_on(const struct shadow_frames *calls, enum trace_kind kind, uint32_t function,
			uint32_t sp)
{
	if (!calls->count || !is_near(words_above(sp, innermost(calls))))
		return false;
	if (!trace_is_entry(kind))
		return kind != TRACE_JUMP || words_above(sp, calls->items) <= 0;
	// Only an inlined function shares its caller's height.
	return words_above(sp, calls->items) < 0 ||
	       (sp == calls->items->sp && kind == TRACE_HOOK_ENTRY &&
		function != calls->items->function);
}

static struct shadow_frames *find_coroutine(struct session *session,
					    const struct traced_thread *thread,
					    enum trace_kind kind, uint32_t function, uint32_t sp)
{
	struct shadow_frames *best = NULL;
	for (int step = -1; step <= 1; step++) {
		uint32_t known = map_get(&session->saved_by_token,
					 place_token(thread, sp + step * NEAR_WORDS));
		struct shadow_frames *calls = known ? &session->saved_calls.items[known - 1] : NULL;
		if (calls && could_go_on(calls, kind, function, sp) &&
		    (!best || abs(words_above(sp, innermost(calls))) <
				      abs(words_above(sp, innermost(best)))))
			best = calls;
	}
	return best;
}

static bool is_on_own_stack(const struct traced_thread *thread, uint32_t sp)
{
	return sp - thread->own_start < thread->own_size;
}

// The kernel lets the first thread's stack go beyond the limit that held at its start.
static void let_own_stack_grow(struct traced_thread *thread)
{
	const struct shadow_frames *open = &thread->shadow.open;
	if (!thread->own_growth || !open->count || !is_on_own_stack(thread, open->items->sp))
		return;
	int32_t below = (int32_t)(thread->own_start - (innermost(open)->sp - thread->own_growth));
	if (below > 0 && (uint32_t)below < 2 * thread->own_growth) {
		thread->own_start -= below;
		thread->own_size += below;
	}
}

static void suspend_unannounced(struct session *session, struct traced_thread *thread)
{
	struct shadow_stack *shadow = &thread->shadow;
	thread->came_by_swapcontext = false;
	if (!shadow->open.count)
		return;
	shadow_stack_save(
		shadow,
		is_on_own_stack(thread, shadow->open.items->sp)
			? &thread->own_calls
			: saved_calls(session, place_token(thread, innermost(&shadow->open)->sp)));
	shadow_stack_end_all(shadow, STEP_SUSPEND);
}

// Suspends the open calls and resumes `calls`. If there are none, the thread starts an empty shadow
// stack under `root`.
static void switch_to(struct session *session, struct traced_thread *thread,
		      struct shadow_frames *calls, uint32_t root)
{
	AUTO_ARRAY struct shadow_frames taken = { .root = root };
	if (calls && calls->count) {
		taken = *calls;
		*calls = (struct shadow_frames){ 0 };
	}
	suspend_unannounced(session, thread);
	shadow_stack_resume(&thread->shadow, &taken);
}

static void detect_between_coroutines(struct session *session, struct traced_thread *thread,
				      enum trace_kind kind, uint32_t function, uint32_t sp)
{
	const struct shadow_frames *open = &thread->shadow.open;
	int32_t above_innermost = words_above(sp, innermost(open));
	bool is_below = above_innermost < 0;
	if (is_near(above_innermost) || (!is_below && words_above(sp, open->items) < NEAR_WORDS))
		return;
	struct shadow_frames *calls = find_coroutine(session, thread, kind, function, sp);
	if (calls || kind == TRACE_JUMP || (trace_is_entry(kind) && !is_below)) {
		switch_to(session, thread, calls, STACK_COMPLETE);
	} else if (trace_is_entry(kind) && !thread->came_by_swapcontext) {
		switch_to(session, thread, NULL, STACK_CUT_NO_UNWIND_DATA);
		session->unsure_switches++;
	}
}

void stack_switch_detect(struct session *session, struct traced_thread *thread,
			 enum trace_kind kind, uint32_t function, uint32_t sp)
{
	const struct shadow_stack *shadow = &thread->shadow;
	const struct shadow_frames *open = &shadow->open;
	if (!thread->own_size || is_on_signal_stack(shadow->bounds, sp) ||
	    (open->count && is_on_signal_stack(shadow->bounds, open->items->sp)))
		return;
	let_own_stack_grow(thread);
	bool was_own = open->count && is_on_own_stack(thread, open->items->sp);
	if (is_on_own_stack(thread, sp)) {
		if (!was_own && (open->count || thread->own_calls.count || shadow->root))
			switch_to(session, thread, &thread->own_calls, STACK_COMPLETE);
	} else if (open->count && !was_own) {
		detect_between_coroutines(session, thread, kind, function, sp);
	} else {
		struct shadow_frames *calls = find_coroutine(session, thread, kind, function, sp);
		// With no call open, the thread has not switched if its stack pointer is still near
		// the last outermost call.
		if (calls || was_own || !is_near((int32_t)(sp - shadow->bounds.base))) {
			bool came_by_swapcontext = thread->came_by_swapcontext && !was_own;
			switch_to(session, thread, calls, STACK_COMPLETE);
			thread->came_by_swapcontext = came_by_swapcontext;
		}
	}
}

void stack_switch_suspend(struct session *session, struct traced_thread *thread, uint64_t token)
{
	shadow_stack_save(&thread->shadow, saved_calls(session, context_token(thread, token)));
	shadow_stack_end_all(&thread->shadow, STEP_SUSPEND);
	thread->came_by_swapcontext = true;
}

// The calls stay saved, since a context may be resumed again.
void stack_switch_resume(struct session *session, struct traced_thread *thread, uint64_t token)
{
	shadow_stack_end_all(&thread->shadow, STEP_INFERRED_END);
	shadow_stack_resume(&thread->shadow, saved_calls(session, context_token(thread, token)));
	thread->came_by_swapcontext = true;
}

void stack_switch_save_for_fork(struct session *session, const struct traced_thread *thread,
				uint64_t token)
{
	shadow_stack_save(&thread->shadow, saved_calls(session, token | FORK_TOKEN));
}

void stack_switch_inherit(struct session *session, struct traced_thread *thread, uint64_t token)
{
	shadow_stack_resume(&thread->shadow, saved_calls(session, token | FORK_TOKEN));
}
