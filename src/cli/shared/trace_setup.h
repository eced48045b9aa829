// What the commands that trace a program have in common.
#pragma once

#include "cli/shared/collecting.h"
#include "collect/trace/tracer.h"

// clang-format off
#define MMAP_FLAG { "mmap", 0, NULL, "with --allocs, add the anonymous mappings that the program makes" }
#define ADDRESSES_FLAG \
	{ "addresses", 0, NULL, "with --allocs, keep each block's address and exact times, in a larger file" }
// clang-format on

extern const struct flag tracing_flags[];

// --only, --skip and --filter. Release *filter even if the call fails.
struct error *read_function_filter(const struct arguments *arguments,
				   struct function_filter *filter);

// Reads those flags, and makes the collection a trace. Release *options even if the call fails.
struct error *use_tracer(const struct arguments *arguments, enum trace_engine engine,
			 struct tracer_options *options, struct collection *collection);

static inline void tracer_options_release(struct tracer_options *options)
{
	function_filter_release(&options->filter);
}
