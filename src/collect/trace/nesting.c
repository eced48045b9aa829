#include "collect/trace/nesting.h"

static inline int64_t height_of(struct stack_bounds bounds, uint32_t sp)
{
	// Wherever a signal stack lies, its frames are inside all others.
	if (__builtin_expect(is_on_signal_stack(bounds, sp), false))
		return INT64_MIN + (sp - bounds.signal_start);
	return (int32_t)(sp - bounds.base);
}

static uint32_t context_above(const struct nesting *nesting, size_t depth)
{
	return depth ? nesting->open.items[depth - 1].context : nesting->root;
}

static void log_open_calls(struct nesting *nesting)
{
	for (; nesting->logged < nesting->open.count; nesting->logged++) {
		struct open_call *call = &nesting->open.items[nesting->logged];
		call->context = call_log_enter(&nesting->log, call->start_ns,
					       context_above(nesting, nesting->logged),
					       call->function, call->is_resumed);
	}
}

static void begin_call(struct nesting *nesting, uint32_t function, uint32_t sp, bool is_resumed)
{
	if (!nesting->open.count)
		nesting->bounds.base = sp;
	array_push(&nesting->open,
		   (struct open_call){ height_of(nesting->bounds, sp), nesting->time_ns, function,
				       sp, 0, is_resumed });
	if (!nesting->min_duration_ns)
		log_open_calls(nesting);
}

static void end_call(struct nesting *nesting, enum call_step step)
{
	size_t depth = nesting->open.count - 1;
	if (nesting->logged <= depth &&
	    nesting->time_ns - nesting->open.items[depth].start_ns >= nesting->min_duration_ns)
		log_open_calls(nesting);
	nesting->open.count = depth;
	if (nesting->logged <= depth)
		return;
	nesting->logged = depth;
	nesting->log.tree->inferred_ends += step == STEP_INFERRED_END;
	call_log_step(&nesting->log, nesting->time_ns, step, context_above(nesting, depth));
}

// How many of the open calls have a frame at this height or above.
static size_t calls_from(const struct nesting *nesting, int64_t height)
{
	size_t count = nesting->open.count;
	while (count && nesting->open.items[count - 1].height < height)
		count--;
	return count;
}

static void infer_ends(struct nesting *nesting, size_t remaining)
{
	while (nesting->open.count > remaining)
		end_call(nesting, STEP_INFERRED_END);
}

// The depth of the call that an exit ends, or SIZE_MAX. Inlined functions share a height, and a
// function that has called alloca() leaves from below where it was entered.
static size_t find_exited(const struct nesting *nesting, enum trace_kind kind, uint32_t function,
			  int64_t height)
{
	const struct open_call *calls = nesting->open.items;
	size_t above = calls_from(nesting, height);
	if (kind == TRACE_HOOK_TAIL_EXIT) {
		for (size_t depth = above; depth < nesting->open.count; depth++)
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
	bool is_next = kind == TRACE_HOOK_EXIT && above < nesting->open.count &&
		       calls[above].function == function;
	return is_next ? above : SIZE_MAX;
}

static void add_event(struct nesting *nesting, enum trace_kind kind, uint32_t function, uint32_t sp)
{
	int64_t height = height_of(nesting->bounds, sp);
	if (kind == TRACE_ENTRY || kind == TRACE_HOOK_ENTRY) {
		infer_ends(nesting, calls_from(nesting, height + (kind == TRACE_ENTRY)));
		begin_call(nesting, function, sp, false);
		return;
	}
	size_t depth = find_exited(nesting, kind, function, height);
	if (depth == SIZE_MAX) {
		infer_ends(nesting, calls_from(nesting, height));
		nesting->stray_exits += nesting->root != STACK_CUT_BY_LOSS;
		return;
	}
	infer_ends(nesting, depth + 1);
	end_call(nesting, kind == TRACE_TAIL_EXIT ? STEP_TAIL_CALL : STEP_RETURN);
}

// A hook runs below its function's frame, so a call with a large frame can seem to lie inside one
// that was skipped. A sled runs above it.
void nesting_add(struct nesting *nesting, enum trace_kind kind, uint32_t function, uint32_t sp)
{
	struct call_tree *tree = nesting->log.tree;
	uint64_t inferred_before = tree->inferred_ends;
	add_event(nesting, kind, function, sp);
	if (kind >= TRACE_HOOK_ENTRY)
		tree->skipped_hooks += tree->inferred_ends - inferred_before;
}

static inline bool is_plain_exit(const struct nesting *nesting, const struct open_call *top,
				 enum trace_kind kind, uint32_t sp)
{
	if (__builtin_expect(kind < TRACE_HOOK_TAIL_EXIT, true))
		return top->sp == sp;
	int64_t height = height_of(nesting->bounds, sp);
	return kind == TRACE_HOOK_TAIL_EXIT && top->height < height && top[-1].height >= height;
}

// This loop is most of sear's work during a trace, so it keeps the log's state in registers.
size_t nesting_add_ordinary(struct nesting *nesting, const struct trace_event *events, size_t count,
			    uint32_t lap, struct tick_clock clock)
{
	enum { LOOKAHEAD = 64 };
	struct call_log *log = &nesting->log;
	if (nesting->min_duration_ns || !nesting->open.count || !log->rows)
		return 0;
	// From an event that is not filled yet comes a clock that is right, but out of reach.
	const struct near_clock near = near_clock_at(clock, events->ticks);
	struct open_call *const outermost = nesting->open.items;
	struct open_call *const last = outermost + nesting->open.capacity - 1;
	struct open_call *top = outermost + nesting->open.count - 1;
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
			int64_t height = height_of(nesting->bounds, sp);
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
			    !is_plain_exit(nesting, top, kind, sp))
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
	nesting->logged = nesting->open.count = top - outermost + 1;
	nesting_set_time(nesting, log->time_ns);
	return event - events;
}

// A function that calls setjmp() is never inlined, so all that share its height were inlined in it.
void nesting_jump(struct nesting *nesting, uint32_t sp)
{
	int64_t height = height_of(nesting->bounds, sp);
	size_t above = calls_from(nesting, height + 1);
	infer_ends(nesting, MIN(calls_from(nesting, height), above + 1));
}

void nesting_end_all(struct nesting *nesting, enum call_step step)
{
	while (nesting->open.count)
		end_call(nesting, step);
}

void nesting_save(const struct nesting *nesting, struct open_calls *out)
{
	out->count = 0;
	out->root = nesting->root;
	for (size_t i = 0; i < nesting->open.count; i++) {
		struct open_call call = nesting->open.items[i];
		call.is_resumed |= i < nesting->logged ||
				   nesting->time_ns - call.start_ns >= nesting->min_duration_ns;
		array_push(out, call);
	}
}

void nesting_resume(struct nesting *nesting, const struct open_calls *saved)
{
	if (nesting->root != STACK_CUT_BY_LOSS)
		nesting->root = saved->root;
	array_for_each (call, saved)
		begin_call(nesting, call->function, call->sp, call->is_resumed);
}

void nesting_release(struct nesting *nesting)
{
	call_log_release(&nesting->log);
	free(nesting->open.items);
}
