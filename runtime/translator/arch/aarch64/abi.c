// Threads and system calls as Linux has them on AArch64.
#include "translator/arch/risc/abi.h"

#include <linux/membarrier.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#include "translator/engine/access_log.h"
#include "translator/engine/detach.h"

static _Atomic bool has_threads;

bool abi_set_current_thread(struct thread *thread)
{
	__asm__ volatile("mov x18, %0" : : "r"(thread) : "memory");
	return true;
}

// The kernel does that, and the translator never touches it.
void abi_set_thread_pointer(struct thread *child, uint64_t value)
{
	(void)child;
	(void)value;
}

uint64_t arch_thread_pointer(void)
{
	return (uint64_t)__builtin_thread_pointer();
}

// A core that follows a patched branch finds the new code. One that jumps to an address which it
// has loaded needs an ISB first, or the interrupt that this sends it.
void abi_discard_prefetched_code(void)
{
	if (has_threads)
		system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}

bool abi_system_call(long number, const uint64_t arguments[6], long *result)
{
	if (number == SYS_clone && (arguments[0] & (CLONE_VM | CLONE_VFORK)) == CLONE_VM &&
	    !has_threads) {
		system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
		has_threads = true;
	}
	// The translator would take a pointer with a tag for one that leads nowhere.
	bool allows_tags = number == SYS_prctl && (int)arguments[0] == PR_SET_TAGGED_ADDR_CTRL &&
			   (arguments[1] & PR_TAGGED_ADDR_ENABLE);
	if (allows_tags)
		*result = detach_because("it gives pointers with tags to the kernel");
	return allows_tags;
}
