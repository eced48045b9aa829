// Linked into the translator for AArch64, for a CPU that lacks the newer accesses to memory, such
// as copies and fills. Each runs as a no-op.
#include "translator/arch/aarch64/bits.h"
#include "translator/arch/risc/accesses.h"

void __real_arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry);

void __wrap_arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry)
{
	if (access_of(instruction).spread == UNKNOWN_ACCESS)
		emit_word(&hot, NO_OP);
	else
		__real_arch_emit_copy(instruction, entry);
}
