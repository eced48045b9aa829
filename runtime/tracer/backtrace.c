#include "backtrace.h"

#include <stdbool.h>
#include <unwind.h>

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

enum trace_stack_end backtrace_from(uintptr_t first, uint64_t *frames, size_t *count)
{
	struct walk walk = { first, frames, 0, TRACE_STACK_BROKEN };
	_Unwind_Backtrace(add_frame, &walk);
	*count = walk.count;
	return walk.end;
}
