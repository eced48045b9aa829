// One measure of a heap as a profile, beside the profile of the trace's calls.
#pragma once

#include "analysis/kinds/heap.h"

// Until this is released, the recording is of the kind `heap` and may have more stacks, so no
// profile that was loaded before it may be used.
struct heap_profile {
	struct recording_file file;
	struct heap heap;
	struct profile *profile;
	// What to put back.
	size_t facts, stacks, locations;
	struct hiding hiding;
};

// Borrows the file, of which a profile must have been loaded, and the heap. Release *out even if
// the call fails.
struct error *heap_profile_load(const struct recording_file *file, const struct heap *heap,
				enum heap_measure measure, enum heap_unit unit,
				struct heap_profile *out);
void heap_profile_release(struct heap_profile *shown);

// A trace of allocations alone has no time to show, so views of stacks show its heap at the peak.
struct heap_stand_in {
	struct heap heap;
	struct heap_profile peak;
	const struct profile *profile; // of that peak, or else the one that was given
};

bool heap_is_all_of(const struct profile *profile);
// Borrows the profile. *out must be zeroed; release it even if the call fails.
struct error *heap_stand_in_load(const struct profile *profile, struct heap_stand_in *out);
void heap_stand_in_release(struct heap_stand_in *stand_in);
