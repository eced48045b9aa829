// Threads and system calls as Linux has them on AArch64.
#include "translator/arch/risc/abi.h"

#include <linux/prctl.h>

#include "translator/engine/access_log.h"
#include "translator/engine/detach.h"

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

// The translator would take a pointer with a tag for one that leads nowhere.
bool abi_system_call(long number, const uint64_t arguments[6], long *result)
{
	bool allows_tags = number == SYS_prctl && (int)arguments[0] == PR_SET_TAGGED_ADDR_CTRL &&
			   (arguments[1] & PR_TAGGED_ADDR_ENABLE);
	if (allows_tags)
		*result = detach_because("it gives pointers with tags to the kernel");
	return allows_tags;
}
