#include "translator/engine/detach.h"

#include "translator/engine/blocks.h"

_Atomic bool is_detaching;
const char *detach_reason;

void detach_process(const char *reason)
{
	if (is_detaching)
		return;
	detach_reason = reason;
	is_detaching = true;
	// With all links undone, a thread in the cache leaves it at the end of its block.
	blocks_invalidate(0, UINT64_MAX);
}

long detach_because(const char *reason)
{
	translator_lock();
	detach_process(reason);
	translator_unlock();
	return RESULT_RESTART;
}
