// The binaries behind the libraries of a Firefox profile that was saved without names.
#pragma once

#include "base/json.h"
#include "import/named_profile.h"

// Adds the module for an entry of `libs`. Its addresses are as the profile has them.
uint32_t firefox_library_add(struct recording *rec, const json_t *library);
// Arranges for the module to be symbolized from its binary, if that is still the one that ran.
// Otherwise adds a note.
void firefox_library_find(struct named_profile *profile, uint32_t id, const json_t *library,
			  uint64_t written_ns);
