#include "collect/trace/shadow_stack.h"

#include "collect/trace/shared_memory.h"

// As a minimal duration.
static const uint64_t MUTED = UINT64_MAX;

static inline int64_t height_of(struct stack_bounds bounds, uint32_t sp)
{
	// Frames on a signal stack count as deeper than all others, wherever that stack lies.
	if (__builtin_expect(is_on_signal_stack(bounds, sp), false))
		return INT64_MIN + (sp - bounds.signal_start);
	return (int32_t)(sp - bounds.base);
}

static uint32_t context_above(const struct shadow_stack *shadow, size_t depth)
{
	return depth ? shadow->open.items[depth - 1].context : shadow->root;
}

static void log_open_calls(struct shadow_stack *shadow)
{
	for (; shadow->logged < shadow->open.count; shadow->logged++) {
		struct shadow_frame *call = &shadow->open.items[shadow->logged];
		call->context = call_log_enter(&shadow->log, call->start_ns,
					       context_above(shadow, shadow->logged),
					       call->function, call->is_resumed);
	}
}

static void begin_call(struct shadow_stack *shadow, uint32_t function, uint32_t sp, bool is_resumed)
{
	if (!shadow->open.count)
		shadow->bounds.base = sp;
	array_push(&shadow->open,
		   (struct shadow_frame){ height_of(shadow->bounds, sp), shadow->time_ns, function,
					  sp, 0, is_resumed || shadow->min_duration_ns == MUTED });
	if (!shadow->min_duration_ns)
		log_open_calls(shadow);
}

static void end_call(struct shadow_stack *shadow, enum call_step step)
{
	size_t depth = shadow->open.count - 1;
	if (shadow->logged <= depth &&
	    shadow->time_ns - shadow->open.items[depth].start_ns >= shadow->min_duration_ns)
		log_open_calls(shadow);
	shadow->open.count = depth;
	if (shadow->logged <= depth)
		return;
	shadow->logged = depth;
	shadow->log.tree->inferred_ends += step == STEP_INFERRED_END;
	call_log_step(&shadow->log, shadow->time_ns, step, context_above(shadow, depth));
}

// How many of the open calls have a frame at this height or above.
static size_t calls_from(const struct shadow_stack *shadow, int64_t height)
{
	size_t count = shadow->open.count;
	while (count && shadow->open.items[count - 1].height < height)
		count--;
	return count;
}

static void infer_ends(struct shadow_stack *shadow, size_t remaining)
{
	while (shadow->open.count > remaining)
		end_call(shadow, STEP_INFERRED_END);
}

// The depth of the call that an exit ends, or SIZE_MAX. Inlined functions share a height, and a
// function that has called alloca() leaves from below where it was entered.
static size_t find_exited(const struct shadow_stack *shadow, enum trace_kind kind,
			  uint32_t function, int64_t height)
{
	const struct shadow_frame *calls = shadow->open.items;
	size_t above = calls_from(shadow, height);
	if (kind == TRACE_HOOK_TAIL_EXIT) {
		for (size_t depth = above; depth < shadow->open.count; depth++)
			if (calls[depth].function == function)
				return depth;
		return SIZE_MAX;
	}
	if (above && kind == TRACE_HOOK_EXIT)
		height = calls[above - 1].height;
	for (size_t depth = above; depth-- && calls[depth].height == height;)
		if (calls[depth].function == function)
			return depth;
	// A hook's entry may also lie below its exit, while arguments are still on the stack.
	bool is_next = kind == TRACE_HOOK_EXIT && above < shadow->open.count &&
		       calls[above].function == function;
	return is_next ? above : SIZE_MAX;
}

static void add_event(struct shadow_stack *shadow, enum trace_kind kind, uint32_t function,
		      uint32_t sp)
{
	int64_t height = height_of(shadow->bounds, sp);
	if (kind == TRACE_ENTRY || kind == TRACE_HOOK_ENTRY) {
		infer_ends(shadow, calls_from(shadow, height + (kind == TRACE_ENTRY)));
		begin_call(shadow, function, sp, false);
		return;
	}
	size_t depth = find_exited(shadow, kind, function, height);
	if (depth == SIZE_MAX) {
		infer_ends(shadow, calls_from(shadow, height));
		shadow->stray_exits += shadow->root != STACK_CUT_BY_LOSS;
		return;
	}
	infer_ends(shadow, depth + 1);
	end_call(shadow, kind == TRACE_TAIL_EXIT ? STEP_TAIL_CALL : STEP_RETURN);
}

// A hook runs below its function's frame, so a call with a large frame can seem to lie inside a
// call whose exit was skipped. Ends that hooks reveal are therefore counted as doubtful. A sled
// runs above the frame, and has no such problem.
void shadow_stack_add(struct shadow_stack *shadow, enum trace_kind kind, uint32_t function,
		      uint32_t sp)
{
	struct call_tree *tree = shadow->log.tree;
	uint64_t inferred_before = tree->inferred_ends;
	add_event(shadow, kind, function, sp);
	if (kind >= TRACE_HOOK_ENTRY)
		tree->skipped_hooks += tree->inferred_ends - inferred_before;
}

static inline bool is_plain_exit(const struct shadow_stack *shadow, const struct shadow_frame *top,
				 enum trace_kind kind, uint32_t sp)
{
	if (__builtin_expect(kind < TRACE_HOOK_TAIL_EXIT, true))
		return top->sp == sp;
	int64_t height = height_of(shadow->bounds, sp);
	return kind == TRACE_HOOK_TAIL_EXIT && top->height < height && top[-1].height >= height;
}

// This loop is most of sear's work during a trace, so it keeps the log's state in registers.
size_t shadow_stack_add_ordinary(struct shadow_stack *shadow, const struct trace_event *events,
				 size_t count, uint32_t lap, struct tick_clock clock)
{
	enum { LOOKAHEAD = 64 };
	struct call_log *log = &shadow->log;
	if (shadow->min_duration_ns || !shadow->open.count || !log->rows)
		return 0;
	// If the first event is not filled yet, its ticks are stale. The clock is then still right,
	// and the check of its reach stops the loop at any event that is too far from them.
	const struct near_clock near = near_clock_at(clock, events->ticks);
	struct shadow_frame *const outermost = shadow->open.items;
	struct shadow_frame *const last = outermost + shadow->open.capacity - 1;
	struct shadow_frame *top = outermost + shadow->open.count - 1;
	struct call_context *const contexts = log->contexts.items;
	struct call_context *context = &contexts[log->context];
	char *times = log->times.items + log->times.count;
	char *steps = log->steps.items + log->steps.count;
	int64_t time = (int64_t)(log->time_ns - near.base_ns);
	const struct trace_event *event = events;
	for (const struct trace_event *end = events + MIN(count, log->room - log->rows);
	     event < end; event++) {
		__builtin_prefetch(event + LOOKAHEAD);
		uint32_t code = SHARED_LOAD(&event->code);
		uint64_t ticks = event->ticks - near.base_ticks;
		if (__builtin_expect((code & TRACE_LAP_MASK) != lap || ticks >= near.reach, false))
			break;
		enum trace_kind kind = trace_kind_of(code);
		uint32_t function = code >> TRACE_NUMBER_SHIFT;
		uint32_t sp = event->sp;
		struct call_context *before = context;
		if (kind == TRACE_ENTRY || kind == TRACE_HOOK_ENTRY) {
			int64_t height = height_of(shadow->bounds, sp);
			const struct recent_child *child =
				call_log_find_child(log, top->context, function);
			uint64_t below = (uint64_t)top->height - height - (kind == TRACE_ENTRY);
			if (!child || top == last || below >= NEAR_WORDS)
				break;
			top++;
			top->height = height;
			top->function = function;
			top->sp = sp;
			top->context = child->context;
			context = &contexts[child->context];
			context->calls++;
			steps = put_varint(steps, child->stack);
		} else {
			if (top == outermost || top->function != function ||
			    !is_plain_exit(shadow, top, kind, sp))
				break;
			context = &contexts[(--top)->context];
			*steps++ = kind == TRACE_TAIL_EXIT ? STEP_TAIL_CALL : STEP_RETURN;
		}
		int64_t now = MAX(time, near_clock_ns(near, ticks));
		before->self_ns += now - time;
		times = put_varint(times, (uint64_t)(now - time) << 1);
		time = now;
	}
	log->rows += event - events;
	log->times.count = times - log->times.items;
	log->steps.count = steps - log->steps.items;
	log->context = top->context;
	log->time_ns = log->encoded_ns = near.base_ns + time;
	shadow->logged = shadow->open.count = top - outermost + 1;
	shadow_stack_set_time(shadow, log->time_ns);
	return event - events;
}

void shadow_stack_add_resumed(struct shadow_stack *shadow, uint32_t function, uint32_t sp)
{
	shadow_stack_end_from(shadow, sp, STEP_INFERRED_END);
	begin_call(shadow, function, sp, true);
}

void shadow_stack_end_from(struct shadow_stack *shadow, uint32_t sp, enum call_step step)
{
	size_t remaining = calls_from(shadow, height_of(shadow->bounds, sp) + 1);
	while (shadow->open.count > remaining)
		end_call(shadow, step);
}

void shadow_stack_lose_callers(struct shadow_stack *shadow)
{
	shadow_stack_end_all(shadow, STEP_INFERRED_END);
	shadow->root = STACK_CUT_BY_LOSS;
}

uint64_t shadow_stack_mute(struct shadow_stack *shadow)
{
	uint64_t min_duration_ns = shadow->min_duration_ns;
	shadow->min_duration_ns = MUTED;
	return min_duration_ns;
}

void shadow_stack_unmute(struct shadow_stack *shadow, uint64_t min_duration_ns)
{
	shadow->min_duration_ns = min_duration_ns;
	shadow->stray_exits = 0;
	array_for_each (call, &shadow->open)
		call->start_ns = shadow->time_ns;
	if (!min_duration_ns)
		log_open_calls(shadow);
}

// A function that calls setjmp() is never inlined, so all that share its height were inlined in it.
void shadow_stack_jump(struct shadow_stack *shadow, uint32_t sp)
{
	int64_t height = height_of(shadow->bounds, sp);
	size_t above = calls_from(shadow, height + 1);
	infer_ends(shadow, MIN(calls_from(shadow, height), above + 1));
}

void shadow_stack_end_all(struct shadow_stack *shadow, enum call_step step)
{
	while (shadow->open.count)
		end_call(shadow, step);
}

void shadow_stack_save(const struct shadow_stack *shadow, struct shadow_frames *out)
{
	out->count = 0;
	out->root = shadow->root;
	for (size_t i = 0; i < shadow->open.count; i++) {
		struct shadow_frame call = shadow->open.items[i];
		call.is_resumed |= i < shadow->logged ||
				   shadow->time_ns - call.start_ns >= shadow->min_duration_ns;
		array_push(out, call);
	}
}

void shadow_stack_resume(struct shadow_stack *shadow, const struct shadow_frames *saved)
{
	if (shadow->root != STACK_CUT_BY_LOSS)
		shadow->root = saved->root;
	array_for_each (call, saved)
		begin_call(shadow, call->function, call->sp, call->is_resumed);
}

void shadow_stack_release(struct shadow_stack *shadow)
{
	call_log_release(&shadow->log);
	free(shadow->open.items);
}
