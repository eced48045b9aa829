// Linked into the translator for AArch64, for a CPU that lacks the newer accesses to memory, such
// as copies and fills. Each runs as a no-op. It traps if the three of a copy or fill are parted.
#include "translator/arch/aarch64/bits.h"
#include "translator/arch/risc/accesses.h"

void __real_arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry);

void __wrap_arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry)
{
	static const void *last_end;
	if (bulk_of(instruction).stage == CONTINUES_BULK && hot.at != last_end)
		__builtin_trap();
	if (access_of(instruction).spread == UNKNOWN_ACCESS)
		emit_word(&hot, NO_OP);
	else
		__real_arch_emit_copy(instruction, entry);
	last_end = hot.at;
}
