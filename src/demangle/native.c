#include "demangle/native.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares its own
#include <libiberty/demangle.h>

#include "base/text.h"
#include "demangle/demangle.h"

struct sink {
	struct buffer *out;
	size_t start;
	jmp_buf too_long;
};

// Back references let a short symbol expand exponentially, and libiberty has no way to stop.
static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;
	if (sink->out->count - sink->start + size > DEMANGLE_MAX_NAME)
		longjmp(sink->too_long, 1);
	buffer_add(sink->out, text, size);
}

typedef int demangler(const char *, int, demangle_callbackref, void *);

static bool run(demangler *library, int options, struct buffer *out, const char *symbol)
{
	struct sink sink = { .out = out, .start = out->count };
	if (setjmp(sink.too_long) == 0) {
		if (library(symbol, options, collect, &sink))
			return true;
	}
	sink.out->count = sink.start;
	return false;
}

bool cxx_name(struct buffer *out, const char *symbol, bool with_signature)
{
	// libiberty's own limit refuses real symbols above 1 KB; DEMANGLE_MAX_SYMBOL replaces it.
	int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_signature ? DMGL_PARAMS : 0);
	return text_starts_with(symbol, "_Z") &&
	       run(cplus_demangle_v3_callback, options, out, symbol);
}

bool rust_name(struct buffer *out, const char *symbol)
{
	if (!text_starts_with(symbol, "_ZN") && !text_starts_with(symbol, "_R"))
		return false;
	const char *hash = strstr(symbol, ".llvm.");
	AUTO_FREE char *bare =
		string_copy_n(symbol, hash ? (size_t)(hash - symbol) : strlen(symbol));
	return run(rust_demangle_callback, 0, out, bare);
}
