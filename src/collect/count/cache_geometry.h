// The sizes of modelled caches, as valgrind writes them: SIZE,WAYS,LINE in bytes.
#pragma once

#include "base/error.h"
#include "wire/simulation.h"

// I1, D1, L2 and LL.
extern const char *const cache_names[CACHE_NAMES];
// They are fixed, so that a count repeats on any machine.
extern const struct cache_geometry default_caches[CACHE_NAMES];

// The error for what is no valid geometry names the nearest one that is.
struct error *cache_geometry_parse(enum cache_name name, const char *text,
				   struct cache_geometry *out);
struct cache_geometry cache_geometry_nearest(enum cache_name name, uint64_t size, uint64_t ways,
					     uint64_t line_size);

// "I1=32768,8,64 D1=32768,8,64 LL=8388608,16,64", owned by the caller.
char *simulation_describe_caches(const struct simulation *simulation);
