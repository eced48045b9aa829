// The libFuzzer targets. Each takes any bytes, and aborts if a promise is broken.
#pragma once

#include "base/output.h"
#include "recording/reader.h"

typedef void fuzz_target(const uint8_t *data, size_t size);

fuzz_target fuzz_recording, fuzz_perf, fuzz_callgrind, fuzz_folded, fuzz_pprof, fuzz_firefox,
	fuzz_perf_script, fuzz_chrome, fuzz_gperftools, fuzz_go_table, fuzz_code, fuzz_expression,
	fuzz_dwarf, fuzz_sleds, fuzz_demangle, fuzz_filter, fuzz_ilean, fuzz_outline,
	fuzz_packed_heap, fuzz_packed_stacks;

// Changes one chunk of a recording, and compresses and checksums the file anew.
size_t mutate_recording(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

// Does one of the things that commands do with a named recording. `choice` says which, and how.
void use_recording(struct recording_file *file, uint64_t choice);

// A descriptor of a file in memory with these contents.
int file_holding(const uint8_t *data, size_t size);
// An exact copy with a NUL after it, owned by the caller.
char *text_holding(const uint8_t *data, size_t size);
struct output *scratch_output(void);

#define REQUIRE(condition) ((condition) ? (void)0 : promise_broken(#condition, __FILE__, __LINE__))
_Noreturn void promise_broken(const char *condition, const char *file, int line);

// Takes one of `count` alternatives out of a random number.
static inline size_t choose(uint64_t *choice, size_t count)
{
	*choice = *choice * 6364136223846793005U + 1442695040888963407U;
	return (*choice >> 33) % count;
}
