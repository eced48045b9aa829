// How well a name that a user typed fits a function.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// From best to worst.
enum likeness { SAME_NAME, SAME_SOURCE_FUNCTION, SAME_LAST_PART, PART_OF_NAME, UNLIKE };

// `name` is the readable form of `symbol`. `scratch` only saves allocations between calls.
enum likeness name_likeness(const char *symbol, const char *name, const char *typed,
			    struct buffer *scratch);
// Whether the typed name is that of the symbol, in any form that is better than PART_OF_NAME.
bool symbol_is_called(const char *symbol, const char *typed);
