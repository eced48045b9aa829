// Threads and system calls as Linux has them on RISC-V.
#include "translator/arch/risc/abi.h"

#include "translator/arch/riscv64/cpu.h"
#include "translator/engine/access_log.h"
#include "translator/engine/detach.h"

enum { THREAD_POINTER = 4 };

bool abi_set_current_thread(struct thread *thread)
{
	__asm__ volatile("mv gp, %0" : : "r"(thread) : "memory");
	return true;
}

void abi_set_thread_pointer(struct thread *child, uint64_t value)
{
	child->registers[THREAD_POINTER] = value;
}

uint64_t arch_thread_pointer(void)
{
	return current_thread()->registers[THREAD_POINTER];
}

// The flush has made each core run fence.i.
void abi_discard_prefetched_code(void)
{
}

// The translator would take a pointer with a tag for one that leads nowhere.
bool abi_system_call(long number, const uint64_t arguments[6], long *result)
{
	enum { SET_TAGGED_ADDRESSES = 55 };
	if (number == SYS_prctl && (int)arguments[0] == SET_TAGGED_ADDRESSES && arguments[1])
		*result = detach_because("it uses pointers with tags");
	else if (number == PROBE_CALL)
		*result = cpu_probe(arguments);
	else
		return false;
	return true;
}
