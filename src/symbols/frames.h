// Turns what was found for addresses into the recording's functions and frames.
#pragma once

#include "elf/binary.h"
#include "recording/recording.h"
#include "symbols/lookup.h"

// `binary` may be NULL. The recording's `location_frames` must already reach every location.
void add_frames(struct recording *rec, uint32_t module, struct binary *binary,
		const struct lookups *lookups);
