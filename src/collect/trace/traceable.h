// The functions of a binary that can be traced.
#pragma once

#include "collect/trace/function_filter.h"
#include "elf/function_names.h"
#include "wire/tracer.h"

struct traceable_function {
	uint64_t address;
	const char *symbol; // lasts as long as the binary; NULL if it has none, or was not sought
	struct verdict verdict;
};

struct sled {
	uint64_t address;
	uint32_t function; // an index
	enum trace_kind kind;
};

struct traceable {
	ARRAY(struct traceable_function) functions;
	struct map function_at;		      // an index, plus one
	ARRAY(struct function_name) indirect; // once judged
	ARRAY(struct sled) sleds;
	size_t unknown_sleds;
	// Whether the binary calls the hooks of -finstrument-functions. If so, all of its functions
	// are listed, since nothing tells which of them call the hooks.
	bool calls_hooks;
};

// Reads the table of XRay sleds, and looks for the hooks of -finstrument-functions.
void traceable_find(const struct binary *binary, struct traceable *out);
// Gives each function its symbol and verdict. `adds_all` first adds all that have a symbol.
void traceable_judge(struct traceable *traceable, struct binary *binary,
		     const struct function_filter *filter, bool adds_all);
// Also for a function that is not listed, and so has no symbol.
struct verdict traceable_verdict(const struct traceable *traceable, const struct binary *binary,
				 const struct function_filter *filter, uint64_t address);
// The verdict on the variant that a resolver chooses, by the names of its indirect function.
struct verdict traceable_verdict_of_choice(const struct traceable *traceable,
					   const struct function_filter *filter, uint64_t resolver);
size_t traceable_kept(const struct traceable *traceable, const struct function_filter *filter);
void traceable_release(struct traceable *traceable);

static inline bool traceable_is_instrumented(const struct traceable *traceable)
{
	return traceable->sleds.count || traceable->calls_hooks;
}

// What reports call a function without a symbol. The caller owns it.
char *nameless_function(const struct binary *binary, uint64_t address);

// Returns one of these names that the binary's dynamic symbols import, or with `defines` define; or
// NULL. The list ends with NULL.
const char *binary_links(const struct binary *binary, const char *const *names, bool defines);

#define TRANSLATOR_ADVICE "Trace it as it is with --engine translator, or rebuild it. "

#if defined(__riscv) // it has no sleds
#define INSTRUMENTING_FLAGS "Compile with: gcc or clang -finstrument-functions."
#else
#define INSTRUMENTING_FLAGS                                                               \
	"Compile with: clang -fxray-instrument -fxray-instruction-threshold=1, or gcc "   \
	"-finstrument-functions. For Rust, use sear cargo --trace, or RUSTC_BOOTSTRAP=1 " \
	"RUSTFLAGS=-Zinstrument-xray=always cargo build."
#endif
