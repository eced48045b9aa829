// Usage: fuzz --target=NAME [LIBFUZZER FLAGS] CORPUS...
#include <sys/mman.h>

#include "base/text.h"
#include "fuzz.h"

static const struct target {
	const char *flag;
	fuzz_target *run;
	size_t (*mutate)(uint8_t *data, size_t size, size_t max_size, unsigned seed);
} targets[] = {
	{ "--target=recording", fuzz_recording, mutate_recording },
	// Traces are slower to run, and would get no turn among the other kinds.
	{ "--target=trace", fuzz_recording, mutate_recording },
	{ "--target=packed_heap", fuzz_packed_heap },
	{ "--target=packed_stacks", fuzz_packed_stacks },
	{ "--target=perf", fuzz_perf },
	{ "--target=callgrind", fuzz_callgrind },
	{ "--target=folded", fuzz_folded },
	{ "--target=pprof", fuzz_pprof },
	{ "--target=firefox", fuzz_firefox },
	{ "--target=perf_script", fuzz_perf_script },
	{ "--target=chrome", fuzz_chrome },
	{ "--target=gperftools", fuzz_gperftools },
	{ "--target=go_table", fuzz_go_table },
	{ "--target=code", fuzz_code },
	{ "--target=expression", fuzz_expression },
	{ "--target=dwarf", fuzz_dwarf },
	{ "--target=sleds", fuzz_sleds },
	{ "--target=demangle", fuzz_demangle },
	{ "--target=filter", fuzz_filter },
	{ "--target=ilean", fuzz_ilean },
	{ "--target=outline", fuzz_outline },
}, *chosen;

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

int LLVMFuzzerInitialize(const int *count, char ***words)
{
	unsetenv("DEBUGINFOD_URLS");
	for (chosen = targets; chosen < targets + COUNT_OF(targets); chosen++)
		if (*count > 1 && text_equal((*words)[1], chosen->flag))
			return 0;
	fputs("The first argument must be one of:\n", stderr);
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		fprintf(stderr, "  %s\n", targets[i].flag);
	exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	chosen->run(data, size);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return chosen->mutate ? chosen->mutate(data, size, max_size, seed)
			      : LLVMFuzzerMutate(data, size, max_size);
}

void promise_broken(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: it is not true that %s\n", file, line, condition);
	abort();
}

int file_holding(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	REQUIRE(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}

char *text_holding(const uint8_t *data, size_t size)
{
	char *text = must_alloc(size + 1);
	memcpy(text, data, size);
	text[size] = '\0';
	return text;
}

struct output *scratch_output(void)
{
	struct output *out = NULL;
	REQUIRE(!output_to_memory("output", &out));
	return out;
}
