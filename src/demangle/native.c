#include "demangle/native.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares its own
#include <demangle.h>

#include "base/text.h"
#include "demangle/demangle.h"
#include "demangle/llvm.h"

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

enum outcome { DONE, UNKNOWN, TOO_LONG };

static enum outcome run(demangler *library, int options, struct buffer *out, const char *symbol)
{
	struct sink sink = { .out = out, .start = out->count };
	if (setjmp(sink.too_long)) {
		sink.out->count = sink.start;
		return TOO_LONG;
	}
	if (library(symbol, options, collect, &sink))
		return DONE;
	sink.out->count = sink.start;
	return UNKNOWN;
}

static void rename_coroutine_frames(struct buffer *out, size_t start)
{
	AUTO_FREE char *name = string_copy(buffer_text(out) + start);
	out->count = start;
	const char *at = name;
	for (const char *end; (end = strstr(at, ".Frame")); at = end + strlen(".Frame")) {
		const char *type = end;
		while (type > at && !strchr(" :(<", type[-1]))
			type--;
		buffer_add(out, at, type - at);
		if (text_starts_with(type, "_Z"))
			buffer_add_text(out, COROUTINE_FRAME);
		else
			buffer_add(out, type, end + strlen(".Frame") - type);
	}
	buffer_add_text(out, at);
}

bool cxx_name(struct buffer *out, const char *symbol, bool with_signature)
{
	if (!text_starts_with(symbol, "_Z"))
		return false;
	size_t start = out->count;
	// libiberty's own limit refuses real symbols above 1 KB; DEMANGLE_MAX_SYMBOL replaces it.
	int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_signature ? DMGL_PARAMS : 0);
	enum outcome outcome = run(cplus_demangle_v3_callback, options, out, symbol);
	bool is_read =
		outcome == UNKNOWN ? llvm_cxx_name(out, symbol, with_signature) : outcome == DONE;
	// Newer versions of libiberty print a requires clause, where older ones leave the symbol to
	// LLVM. Its name is then taken here too, so that every build gives the same.
	if (outcome == DONE && strstr(buffer_text(out) + start, " requires ")) {
		AUTO_BUFFER struct buffer name = { 0 };
		if (llvm_cxx_name(&name, symbol, with_signature)) {
			out->count = start;
			buffer_add(out, name.items, name.count);
		}
	}
	if (is_read && strstr(symbol, ".Frame"))
		rename_coroutine_frames(out, start);
	return is_read;
}

bool rustc_name(struct buffer *out, const char *symbol)
{
	if (!text_starts_with(symbol, "_ZN") && !text_starts_with(symbol, "_R"))
		return false;
	const char *hash = strstr(symbol, ".llvm.");
	AUTO_FREE char *bare =
		string_copy_n(symbol, hash ? (size_t)(hash - symbol) : strlen(symbol));
	return run(rust_demangle_callback, 0, out, bare) == DONE;
}
