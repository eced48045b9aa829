#include "backtrace.h"

#include <stdbool.h>
#include <unwind.h>

#include "caller_rules.h"
#include "ring.h"

struct walk {
	uintptr_t first;
	uint64_t *frames;
	size_t count, kept;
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

static void walk_any_frames(void *walk)
{
	_Unwind_Backtrace(add_frame, walk);
}

#if defined(__x86_64__)
static inline const uintptr_t *step(union trace_rule rule, const uintptr_t *sp, uintptr_t *fp)
{
	sp = (rule.kind == TRACE_RULE_FROM_SP ? sp : (const uintptr_t *)*fp) + rule.cfa_words;
	if (rule.fp_words)
		*fp = *(sp - rule.fp_words);
	return sp;
}

// The walk has reached this frame of the last stack. Returns the outermost frame up to which the
// stack is still the same. It reads only what the walk itself would, but no read has to wait for
// the one before.
static const struct known_frame *follow_last(const struct last_stack *last,
					     const struct known_frame *frame, uintptr_t fp)
{
	for (; frame > last->frames && frame->needs_fp; frame--) {
		const struct known_frame *outer = frame - 1;
		if ((frame->rule.kind == TRACE_RULE_FROM_FP &&
		     (const uintptr_t *)fp + frame->rule.cfa_words != outer->sp) ||
		    outer->sp[-1] != outer->address)
			return frame;
		const uintptr_t *saved_fp = outer->sp - frame->rule.fp_words;
		fp = *(frame->rule.fp_words ? saved_fp : &fp);
	}
	while (frame > last->frames && frame[-1].sp[-1] == frame[-1].address)
		frame--;
	return frame;
}

// Returns false if some frame needs GCC's unwinder.
static bool walk_simple_frames(struct caller caller, struct last_stack *last, struct walk *walk)
{
	const uintptr_t *sp = caller.sp;
	uintptr_t fp = caller.fp, address = caller.return_address;
	uint32_t unloads = LOAD(&objects_unloaded);
	if (last->unloads != unloads) {
		last->unloads = unloads;
		last->count = 0;
		caller_rules_forget();
	}
	// The frames of the last stack from `reused` on are passed or known to differ. So the new
	// frames can wait in the free end of its array, innermost last.
	size_t reused = last->count, count = 0;
	struct known_frame *waiting = last->frames + TRACE_MAX_FRAMES - 1;
	walk->end = TRACE_STACK_TOO_DEEP;
	for (;; address = sp[-1]) {
		while (reused &&
		       (last->frames[reused - 1].sp < sp || reused + count > TRACE_MAX_FRAMES))
			reused--;
		const struct known_frame *same = reused ? &last->frames[reused - 1] : NULL;
		if (same && same->sp == sp && same->address == address) {
			reused = follow_last(last, same, fp) - last->frames;
			if (!reused) {
				walk->kept = same + 1 - last->frames;
				walk->end = last->end;
				break;
			}
		}
		if (count == TRACE_MAX_FRAMES)
			break;
		union trace_rule rule = caller_rule(address - 1);
		*waiting-- = (struct known_frame){ address, sp, rule };
		walk->frames[count++] = address;
		if (rule.kind <= TRACE_RULE_OTHER)
			return false;
		if (rule.kind < TRACE_RULE_FROM_SP) {
			walk->end = rule.kind == TRACE_RULE_ROOT ? TRACE_STACK_WHOLE
								 : TRACE_STACK_BROKEN;
			break;
		}
		sp = step(rule, sp, &fp);
	}
	bool needs_fp = walk->kept && last->frames[walk->kept - 1].needs_fp;
	for (size_t i = walk->kept; i < walk->kept + count; i++) {
		last->frames[i] = *++waiting;
		needs_fp |= last->frames[i].rule.kind == TRACE_RULE_FROM_FP;
		last->frames[i].needs_fp = needs_fp;
	}
	last->count = walk->end == TRACE_STACK_TOO_DEEP ? 0 : walk->kept + count;
	last->end = walk->end;
	walk->count = count;
	return true;
}
#else
static bool walk_simple_frames(struct caller caller, struct last_stack *last, struct walk *walk)
{
	(void)caller, (void)last, (void)walk;
	return false;
}

#define call_keeping_vectors(function, argument) function(argument)
#endif

union trace_stack backtrace_from(struct caller caller, struct last_stack *last, uint64_t *frames,
				 size_t *count)
{
	struct walk walk = { .frames = frames };
	if (!walk_simple_frames(caller, last, &walk)) {
		last->count = 0;
		walk = (struct walk){ caller.return_address, frames, .end = TRACE_STACK_BROKEN };
		call_keeping_vectors(walk_any_frames, &walk);
	}
	*count = walk.count;
	return (union trace_stack){ { walk.end, ++last->serial, walk.kept } };
}
