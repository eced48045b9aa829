// The measured limits of this machine: peak arithmetic, and the bandwidth of each level of memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum roof_kind { ROOF_DOUBLE, ROOF_SINGLE, ROOF_BANDWIDTH };

struct roof {
	enum roof_kind kind;
	// Arithmetic: scalar, SSE, AVX, AVX2, AVX-512, Neon, SVE or RVV. Bandwidth: L1, L2, L3 or
	// memory.
	char name[16];
	uint32_t vector_bits; // 0 for scalar code
	uint32_t threads;
	uint64_t capacity; // bytes that a cache holds for these threads; 0 for other roofs
	double rate;	   // flops or bytes a second, of all these threads together
	bool disturbed;	   // other work took its CPUs, so the true roof may be higher
};

// Ordered by threads (one, then all CPUs that sear may use), kind, and then from narrow to wide or
// from near to far. Free `items`.
struct roofs {
	struct roof *items;
	size_t count, capacity;
};

enum roofs_source {
	ROOFS_CACHED_OR_MEASURED,
	ROOFS_MEASURED_ANEW, // forgets the cache
};

// Whether roofs_get() would spend a few seconds on measuring.
bool roofs_need_measuring(void);
// Call it while nothing else of sear's runs. A cache that cannot be read or written is no error.
struct error *roofs_get(enum roofs_source source, struct roofs *roofs);

// The roofs as a JSON object, which is also the form of the cache.
void roofs_add_json(struct buffer *out, const struct roofs *roofs);
