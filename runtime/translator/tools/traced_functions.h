// Gives each function of a traced run its number, and learns from sear whether to trace it.
#pragma once

#include "translator/base/shared.h"

struct traced_function {
	uint32_t number; // 0 if it is left out
	bool is_trigger;
	uint8_t marks_of_choice; // not 0 for a resolver whose indirect function a filter names
};

// The first call for a function may wait for sear.
struct traced_function traced_function_at(code_place entry);
// Call this with what such a resolver has returned. The loader calls a resolver before anything can
// call its choice.
void traced_function_note_choice(uint64_t address, uint8_t marks);
