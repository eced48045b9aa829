// Gives each function of a traced run its number, and learns from sear whether to trace it.
#pragma once

#include "translator/base/shared.h"

struct traced_function {
	uint32_t number; // 0 if it is left out
	bool is_trigger;
};

// The first call for a function may wait for sear.
struct traced_function traced_function_at(code_place entry);
