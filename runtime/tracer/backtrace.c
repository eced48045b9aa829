#include "backtrace.h"

#include <stdbool.h>
#include <unwind.h>

#include "objects.h"
#include "ring.h"

struct walk {
	uintptr_t first;
	uint64_t *frames;
	size_t count;
	enum trace_stack_end end;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
	struct walk *walk = argument;
	int is_interrupted = 0;
	uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
	if (!address) {
		walk->end = TRACE_STACK_WHOLE;
		return _URC_END_OF_STACK;
	}
	if (walk->count == TRACE_MAX_FRAMES) {
		walk->end = TRACE_STACK_TOO_DEEP;
		return _URC_END_OF_STACK;
	}
	if (walk->count || address == walk->first)
		walk->frames[walk->count++] = address + (is_interrupted != 0);
	return _URC_NO_REASON;
}

#if defined(__x86_64__)
static union trace_rule find_rule(struct object **object, uintptr_t address)
{
	*object = objects_find_anew(address);
	if (!*object)
		return (union trace_rule){ .kind = TRACE_RULE_NONE };
	uint32_t *rule = object_entry(*object, CALLER_RULES, address);
	if (rule && !*rule) {
		uint64_t start = trace_ticks();
		*rule = ring_ask(TRACE_ASK_CALLER, address);
		ADD(&control->waited_ticks, trace_ticks() - start);
	}
	return (union trace_rule){ .bits = rule ? *rule : 0 };
}

// Walks by the simplified unwind rules that sear supplies, which is much faster than GCC's
// unwinder. Returns false if some frame needs that unwinder.
static bool walk_simple_frames(struct caller caller, struct walk *walk)
{
	const uintptr_t *sp = caller.frame + 2;
	uintptr_t fp = caller.fp;
	struct object *object = NULL;
	for (uintptr_t address = caller.return_address; walk->count < TRACE_MAX_FRAMES;
	     address = sp[-1]) {
		walk->frames[walk->count++] = address;
		union trace_rule rule = { .bits = object_known_entry(object, CALLER_RULES,
								     address - 1) };
		if (!rule.bits)
			rule = find_rule(&object, address - 1);
		if (rule.kind < TRACE_RULE_FROM_SP) {
			walk->end = rule.kind == TRACE_RULE_ROOT ? TRACE_STACK_WHOLE
								 : TRACE_STACK_BROKEN;
			return rule.kind > TRACE_RULE_OTHER;
		}
		sp = (rule.kind == TRACE_RULE_FROM_SP ? sp : (const uintptr_t *)fp) +
		     rule.cfa_words;
		if (rule.fp_words)
			fp = *(sp - rule.fp_words);
	}
	walk->end = TRACE_STACK_TOO_DEEP;
	return true;
}
#else
static bool walk_simple_frames(struct caller caller, struct walk *walk)
{
	(void)caller, (void)walk;
	return false;
}
#endif

enum trace_stack_end backtrace_from(struct caller caller, uint64_t *frames, size_t *count)
{
	struct walk walk = { .frames = frames };
	if (!walk_simple_frames(caller, &walk)) {
		walk = (struct walk){ caller.return_address, frames, 0, TRACE_STACK_BROKEN };
		_Unwind_Backtrace(add_frame, &walk);
	}
	*count = walk.count;
	return walk.end;
}
