// Unwind rules for code that has no unwind data, read from its instructions, and the check of a
// step that was made by such a rule. Addresses are those of the module.
#pragma once

#include <sys/types.h>

#include "elf/function_starts.h"
#include "unwind/rules.h"

struct inferred_place {
	struct rule rule;
	uint32_t uses_left; // until code without a file is read again
	bool follows_no_call;
};

// For one module.
struct inference {
	const struct arch *arch;
	const struct binary *binary; // borrowed; NULL for code that is read from the process
	bool has_starts;
	struct function_starts starts;
	struct map by_address[2]; // by `after_call`: an index into `places`, plus one
	ARRAY(struct inferred_place) places;
};

// NULL if sear cannot read the code of that architecture.
struct inference *inference_new(const struct arch *arch, const struct binary *binary);
void inference_free(struct inference *inference);

// `address` is that of the next instruction that the frame would run. `tid` is a thread of the
// process, or 0 if that cannot be read. The result is valid until the next call.
const struct rule *inference_find(struct inference *inference, pid_t tid, uint64_t address,
				  bool after_call);
// False if the instruction before `address` is known not to be a call.
bool inference_may_return_to(struct inference *inference, pid_t tid, uint64_t address);
