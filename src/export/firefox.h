// The module ids that the Firefox export and the symbol server share.
#pragma once

#include "recording/recording.h"

// The id that the Firefox Profiler knows a module by. One without a build id gets a made-up one.
struct breakpad_id {
	char text[34];
};

struct breakpad_id breakpad_id_of(const struct recording *rec, uint32_t module);
