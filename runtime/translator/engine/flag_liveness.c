#include "translator/engine/flag_liveness.h"

#include <sys/mman.h>

#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"

enum { MOST_INSTRUCTIONS = 24 };

// Nothing undoes the answer if the code changes, so it reads only code from files that is not
// writable. A patch to such code does not start to read flags across a call.
static bool decode(uint64_t address, struct instruction *instruction)
{
	const struct vm_area *area = vm_area_at(address);
	return area && area->module && !area->is_shared &&
	       (area->protection & (PROT_EXEC | PROT_WRITE)) == PROT_EXEC &&
	       arch_decode(address, area->end - address, instruction) == DECODED;
}

bool ignores_flags(uint64_t address, uint64_t return_address)
{
	struct instruction instruction;
	for (int i = 0; i < MOST_INSTRUCTIONS && decode(address, &instruction); i++) {
		const struct shape *shape = &instruction.shape;
		if (shape->kills_flags || shape->reads_flags)
			return shape->kills_flags;
		if (shape->kind == PLAIN) {
			address = instruction_end(&instruction);
			// It could then return elsewhere.
			if (shape->changes_stack || shape->loads_stack_pointer)
				return_address = 0;
		} else if (shape->kind == JUMP || shape->kind == CALL) {
			address = arch_branch_target(&instruction);
			return_address = shape->kind == CALL ? instruction_end(&instruction)
							     : return_address;
		} else if (shape->kind == RETURN) {
			address = return_address;
			return_address = 0;
		} else {
			break;
		}
	}
	return false;
}
