#include "translator/engine/call_flow.h"

#include "translator/engine/coroutines.h"
#include "translator/engine/shadow_stack.h"
#include "translator/engine/tool.h"
#include "translator/engine/translate.h"

enum { MAX_ARGUMENT_BYTES = 4096, SAME_STACK_BYTES = 64 << 10 };

static uint64_t program_entry;

static uint32_t stack_pointer(const struct thread *thread)
{
	return thread->registers[STACK_POINTER];
}

static bool has_calls(struct thread *thread)
{
	return thread->top > first_frame(thread);
}

static uint32_t find_edge(uint32_t site, uint32_t callee)
{
	translator_lock();
	uint32_t edge = edge_between(site, callee);
	translator_unlock();
	return edge;
}

static bool is_in_function(uint32_t edge)
{
	return blocks[edges[edge].callee].place != WIRE_ELSEWHERE;
}

// Unlike a call, a jump may lead into the middle of a function.
static bool leads_to_entry(uint32_t edge)
{
	const struct block *callee = &blocks[edges[edge].callee];
	return callee->starts_function || callee->place != WIRE_IN_FUNCTION;
}

// Closes the innermost call, and those that ended in a jump to it.
static void close_chain(struct thread *thread)
{
	if (has_calls(thread))
		shadow_stack_close_above(thread, chain_start(thread->top) - 1);
}

// The calls of a coroutine that is left wait until it is resumed.
static void leave_above(struct thread *thread, const struct wire_frame *kept)
{
	const struct wire_frame *last = thread->top;
	for (const struct wire_frame *frame = last; frame > kept; frame--) {
		if (frame->call & WIRE_STARTS_STACK) {
			coroutine_park(thread, frame, last);
			last = frame - 1;
		}
	}
	thread->last_skipped = last;
	shadow_stack_close_above(thread, kept);
	thread->last_skipped = NULL;
}

// Returns NULL if there is none. Once the search has passed the address on its own stack, only a
// frame on another stack can match, and few lie between. A longer search would make a recursion
// that returns by `push` and `ret` quadratic.
static const struct wire_frame *frame_with_stack(struct thread *thread, uint32_t stack)
{
	enum { MOST_BEYOND = 256 };
	uint32_t beyond = 0;
	for (const struct wire_frame *frame = thread->top;
	     frame > first_frame(thread) && beyond < MOST_BEYOND; frame--) {
		if (frame->stack == stack)
			return frame;
		beyond += beyond || frame->stack - stack < SAME_STACK_BYTES;
	}
	return NULL;
}

static bool returns_to(const struct wire_frame *frame, uint64_t address)
{
	uint32_t site = frame_edge(chain_start(frame))->site;
	return block_ends_in_call(site) && block_end(site) == address;
}

// The function that the thread goes on in.
static uint32_t next_function(struct thread *thread)
{
	uint32_t block = find_block(thread, thread->pc);
	translator_lock();
	uint32_t function = function_of(block);
	translator_unlock();
	return function;
}

// A call that pushes nothing has its caller's stack pointer, if the caller has no frame. Of such
// calls from this one down, it returns the one that the thread goes back from.
static const struct wire_frame *among_equal_stacks(struct thread *thread,
						   const struct wire_frame *innermost)
{
	const struct wire_frame *frame = innermost, *below = chain_start(frame) - 1;
	if (below->stack != frame->stack || returns_to(frame, thread->pc))
		return frame;
	uint32_t function = next_function(thread);
	for (; frame_edge(below + 1)->site; frame = below, below = chain_start(frame) - 1) {
		if (frame_edge(below)->function == function)
			return frame;
		if (below->stack != frame->stack)
			break;
	}
	return innermost;
}

// Makes the frame whose return address lies there the top one.
static bool go_to_frame(struct thread *thread, uint32_t stack)
{
	const struct wire_frame *frame = frame_with_stack(thread, stack);
	if (!frame && !coroutine_resume(thread, stack))
		return false;
	if (has_calls(thread))
		leave_above(thread, among_equal_stacks(thread, frame ?: thread->top));
	return true;
}

static bool return_through(struct thread *thread, uint32_t stack)
{
	bool is_found = go_to_frame(thread, stack);
	if (is_found)
		close_chain(thread);
	return is_found;
}

static bool is_at_return_address(const struct thread *thread)
{
	return returns_to(thread->top, thread->pc);
}

// A function that is already in the chain of tail calls takes over again, so that functions that
// jump to each other do not pile up.
static void tail_call(struct thread *thread, uint32_t edge, uint32_t flags)
{
	const struct wire_frame *frame = thread->top;
	while (frame_edge(frame)->function != edges[edge].function && (frame->call & WIRE_IS_TAIL))
		frame--;
	if (frame_edge(frame)->function != edges[edge].function) {
		shadow_stack_open(thread, edge, thread->top->stack,
				  flags | WIRE_IS_TAIL | (leads_to_entry(edge) ? WIRE_IS_CALL : 0));
		return;
	}
	shadow_stack_close_above(thread, frame);
	if (leads_to_entry(edge) && edges[edge].site)
		CALL_HOOKS(dispatched_reentry, thread, edge);
}

// The block takes the place of a stub, or of the loader's resolver that the stub led to.
static void look_through(struct thread *thread, uint32_t block, uint32_t flags)
{
	struct wire_frame stub = *thread->top;
	uint32_t edge = find_edge(frame_edge(&stub)->site, block);
	shadow_stack_close_above(thread, thread->top - 1);
	if (stub.call & WIRE_IS_TAIL)
		tail_call(thread, edge, flags);
	else
		shadow_stack_open(thread, edge, stub.stack,
				  flags | WIRE_IS_CALL | (stub.call & WIRE_STARTS_STACK));
}

static bool is_in_stub(const struct thread *thread)
{
	return edge_leads_to_stub(wire_call_edge(thread->top->call));
}

// In Go, a goroutine calls the scheduler on the thread's own stack, and that jumps into the next
// one. Any thread may go on with the goroutine meanwhile. None runs inside another, so each is a
// root.
static void enter_scheduler(struct thread *thread, uint32_t edge, uint32_t stack)
{
	const struct wire_frame *first = thread->top;
	while (first > first_frame(thread) + 1 && !(first->call & WIRE_STARTS_STACK))
		first--;
	coroutine_park(thread, first, thread->top);
	shadow_stack_close_above(thread, first_frame(thread));
	shadow_stack_open(thread, edge, stack, WIRE_IS_CALL | WIRE_SCHEDULES);
}

static bool is_in_scheduler(struct thread *thread)
{
	return has_calls(thread) && (first_frame(thread)[1].call & WIRE_SCHEDULES);
}

void flow_call(struct thread *thread, uint32_t edge, uint32_t stack)
{
	if (edges[edge].site)
		CALL_HOOKS(dispatched_call, thread, edges[edge].site);
	if (blocks[edges[edge].site].calls_scheduler && has_calls(thread)) {
		enter_scheduler(thread, edge, stack);
		return;
	}
	// If this call overwrites the last one's return address, that one is over.
	if (RETURN_ADDRESS_SIZE && thread->top->stack == stack)
		close_chain(thread);
	shadow_stack_open(thread, edge, has_calls(thread) ? stack : NEVER_RETURNS, WIRE_IS_CALL);
}

// The loader hands over to the program.
static void start_again(struct thread *thread)
{
	shadow_stack_close_above(thread, first_frame(thread));
	flow_start(thread);
}

void flow_expect_program(uint64_t entry)
{
	program_entry = entry;
}

void flow_branch(struct thread *thread, uint32_t edge)
{
	if (block_ends_in_call(edges[edge].site))
		flow_call(thread, edge, stack_pointer(thread));
	else if (thread->pc == program_entry && thread->top == first_frame(thread) + 1)
		start_again(thread);
	else if (is_in_stub(thread))
		look_through(thread, edges[edge].callee, WIRE_CAME_BY_STUB);
	else if (is_in_function(edge) && has_calls(thread))
		tail_call(thread, edge, 0);
}

// The return of a call that was too deep for a frame.
static bool is_beyond_deepest(const struct thread *thread, uint32_t stack)
{
	return thread->top >= thread->deepest && (int32_t)(stack - thread->top->stack) < 0;
}

// Go moves its stacks, and V8 moves a return address over the arguments.
static bool return_by_address(struct thread *thread)
{
	bool is_expected = is_at_return_address(thread);
	if (is_expected)
		close_chain(thread);
	return is_expected;
}

// A call that returns has only borrowed the other stack, so its goroutine goes on.
static bool return_from_scheduler(struct thread *thread, uint32_t stack)
{
	if (!is_in_scheduler(thread) || first_frame(thread)[1].stack != stack)
		return false;
	blocks[frame_edge(first_frame(thread) + 1)->site].calls_scheduler = false;
	shadow_stack_close_above(thread, first_frame(thread));
	return coroutine_resume(thread, thread->last_parked);
}

// As `push` and `ret` do, or a function that a signal handler has made the thread enter. No call
// ends.
static bool is_jump(const struct thread *thread, uint32_t stack)
{
	return thread->top->stack != NEVER_RETURNS && thread->top->stack - stack < SAME_STACK_BYTES;
}

void flow_return(struct thread *thread, uint32_t site, uint32_t stack)
{
	if (is_beyond_deepest(thread, stack))
		return;
	site = site ?: frame_edge(thread->top)->callee;
	// With the address in a register, longjmp and exceptions end in an ordinary return.
	if (!RETURN_ADDRESS_SIZE && frame_edge(chain_start(thread->top))->site &&
	    !is_at_return_address(thread)) {
		flow_unwind(thread, site);
		return;
	}
	bool is_matched = return_from_scheduler(thread, stack) || return_through(thread, stack) ||
			  return_by_address(thread);
	uint32_t block = find_block(thread, thread->pc);
	if (!blocks[block].starts_function) {
		thread->wire.unmatched_returns += !is_matched && !is_jump(thread, stack);
		return;
	}
	uint32_t edge = find_edge(site, block);
	if (is_in_stub(thread))
		look_through(thread, block, WIRE_CAME_BY_STUB);
	else if (!is_matched)
		shadow_stack_open(thread, edge, stack_pointer(thread),
				  WIRE_IS_CALL | WIRE_STARTS_STACK);
	else if (has_calls(thread) && edges[edge].function != frame_edge(thread->top)->function)
		tail_call(thread, edge, 0);
}

// The innermost frame whose part of the stack holds this address and that has a callee, or NULL.
static const struct wire_frame *frame_around(struct thread *thread, uint32_t stack,
					     uint32_t max_distance)
{
	for (const struct wire_frame *callee = thread->top; callee > first_frame(thread) + 1;
	     callee--) {
		const struct wire_frame *frame = callee - 1;
		if (callee->stack != NEVER_RETURNS && stack - callee->stack - 1 < max_distance &&
		    (frame->stack == NEVER_RETURNS || (int32_t)(frame->stack - stack) >= 0))
			return frame;
	}
	return NULL;
}

static void enter_goroutine(struct thread *thread, uint32_t block)
{
	uint64_t stack = thread->registers[STACK_POINTER];
	shadow_stack_close_above(thread, first_frame(thread));
	if (coroutine_resume_anywhere(thread, stack - RETURN_ADDRESS_SIZE) ||
	    coroutine_resume_after_panic(thread, stack - RETURN_ADDRESS_SIZE)) {
		return_through(thread, stack - RETURN_ADDRESS_SIZE);
		return;
	}
	uint32_t edge = find_edge(0, block);
	shadow_stack_open(thread, edge, stack,
			  WIRE_STARTS_STACK | (leads_to_entry(edge) ? WIRE_IS_CALL : 0));
}

// Whether the stack is as it was when the innermost function began, and its call goes on. Where a
// call pushes nothing, the stack looks the same once that has ended.
static bool continues_call(const struct thread *thread, uint32_t edge)
{
	return thread->top->stack == stack_pointer(thread) &&
	       (RETURN_ADDRESS_SIZE ||
		(!is_at_return_address(thread) &&
		 (leads_to_entry(edge) ||
		  edges[edge].function == frame_edge(thread->top)->function)));
}

void flow_unwind(struct thread *thread, uint32_t site)
{
	uint32_t stack = stack_pointer(thread);
	uint32_t block = find_block(thread, thread->pc);
	uint32_t edge = find_edge(site, block);
	if (continues_call(thread, edge)) {
		if (thread->top->call & WIRE_CAME_BY_STUB)
			look_through(thread, block, 0);
		else if (is_in_function(edge))
			tail_call(thread, edge, 0);
		return;
	}
	if (is_in_scheduler(thread) && !frame_with_stack(thread, stack - RETURN_ADDRESS_SIZE)) {
		enter_goroutine(thread, block);
		return;
	}
	// A loader that is run as the program hands over to an entry that is not expected.
	if (leads_to_entry(edge) && thread->top == first_frame(thread) + 1) {
		start_again(thread);
		return;
	}
	bool starts_function = leads_to_entry(edge) && is_in_function(edge);
	// Where a call pushes nothing, a coroutine whose stack is a local array can start with the
	// very stack pointer of its owner's call.
	if ((RETURN_ADDRESS_SIZE || !starts_function) &&
	    go_to_frame(thread, stack - RETURN_ADDRESS_SIZE)) {
		thread->last_skipped = is_at_return_address(thread) ? NULL : thread->top;
		close_chain(thread);
		thread->last_skipped = NULL;
	} else {
		// A landing pad can start the cold part of a function, and a coroutine's stack can
		// be a local array.
		const struct wire_frame *frame = frame_around(
			thread, stack, starts_function ? MAX_ARGUMENT_BYTES : INT32_MAX);
		if (!frame && !starts_function && is_jump(thread, stack) &&
		    edges[edge].function == frame_edge(thread->top)->function)
			return;
		if (!frame) {
			shadow_stack_open(thread, edge, stack,
					  WIRE_STARTS_STACK | (starts_function ? WIRE_IS_CALL : 0));
			return;
		}
		leave_above(thread, frame);
	}
	if (is_in_function(edge) && has_calls(thread))
		tail_call(thread, edge, 0);
}

void flow_start(struct thread *thread)
{
	flow_call(thread, find_edge(0, find_block(thread, thread->pc)), stack_pointer(thread));
}

void flow_signal(struct thread *thread, uint64_t restorer)
{
	translator_lock();
	uint32_t edge = edge_to_restorer(translate(restorer));
	translator_unlock();
	shadow_stack_open(thread, edge, stack_pointer(thread) + RETURN_ADDRESS_SIZE, WIRE_IS_CALL);
	flow_start(thread);
}

void flow_signal_return(struct thread *thread)
{
	uint32_t stack = stack_pointer(thread);
	if (!is_beyond_deepest(thread, stack))
		thread->wire.unmatched_returns += !return_through(thread, stack);
}
