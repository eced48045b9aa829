#include "demangle/llvm.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"
#include "demangle/demangle.h"

enum { OLDEST_LLVM = 18, NEWEST_LLVM = 40 };
// LLVM writes at most one identifier at a time, so it cannot step over this much.
enum { GUARD_SIZE = 4 * DEMANGLE_MAX_SYMBOL };

// Room for an llvm::ItaniumPartialDemangler, which is two pointers.
struct demangler {
	void *fields[8];
};

typedef char *printer(const struct demangler *, char *text, size_t *capacity);

static struct {
	pthread_mutex_t lock;
	bool tried;
	void (*construct)(struct demangler *);
	void (*destroy)(struct demangler *);
	bool (*fails_to_parse)(struct demangler *, const char *symbol);
	printer *print_all, *print_function_name;

	// Back references let a short symbol expand exponentially, and LLVM has no way to stop. So
	// it writes to `text`, which inaccessible pages follow, and the fault there ends the call.
	char *text;
	sigjmp_buf too_long;
	struct sigaction earlier_action;
} llvm = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void leave_at_guard(int signal_number, siginfo_t *info, void *context)
{
	uintptr_t past_end = (uintptr_t)info->si_addr - (uintptr_t)(llvm.text + DEMANGLE_MAX_NAME);
	if (info->si_code == SEGV_ACCERR && past_end < GUARD_SIZE)
		siglongjmp(llvm.too_long, 1);
	if (llvm.earlier_action.sa_flags & SA_SIGINFO) {
		llvm.earlier_action.sa_sigaction(signal_number, info, context);
	} else {
		sigaction(signal_number, &llvm.earlier_action, NULL);
		raise(signal_number);
	}
}

// sear's own copy holds only the demangler. The whole of LLVM takes 25 ms longer to load.
static void *open_library(void)
{
	void *library = dlopen("$ORIGIN/libsear-demangler.so", RTLD_LAZY)
				?: dlopen("$ORIGIN/../lib/sear/libsear-demangler.so", RTLD_LAZY);
	for (int version = NEWEST_LLVM; !library && version >= OLDEST_LLVM; version--) {
		AUTO_FREE char *name = string_format("libLLVM.so.%d.1", version);
		library = dlopen(name, RTLD_LAZY);
	}
	return library;
}

static void load(void)
{
	llvm.tried = true;
	void *library = open_library();
	if (!library)
		return;
#define CLASS "4llvm23ItaniumPartialDemangler"
	llvm.construct = dlsym(library, "_ZN" CLASS "C1Ev");
	llvm.destroy = dlsym(library, "_ZN" CLASS "D1Ev");
	llvm.fails_to_parse = dlsym(library, "_ZN" CLASS "15partialDemangleEPKc");
	llvm.print_all = dlsym(library, "_ZNK" CLASS "14finishDemangleEPcPm");
	llvm.print_function_name = dlsym(library, "_ZNK" CLASS "15getFunctionNameEPcPm");
	if (!llvm.construct || !llvm.destroy || !llvm.fails_to_parse || !llvm.print_all ||
	    !llvm.print_function_name)
		return;
	char *text = mmap(NULL, DEMANGLE_MAX_NAME + GUARD_SIZE, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (text != MAP_FAILED && mprotect(text, DEMANGLE_MAX_NAME, PROT_READ | PROT_WRITE) == 0)
		llvm.text = text;
}

static bool print(const struct demangler *demangler, bool with_signature)
{
	size_t capacity = SIZE_MAX / 2; // so that LLVM never reallocates the text
	if (sigsetjmp(llvm.too_long, 0))
		return false;
	// Only functions have a name apart from their signature.
	return (!with_signature && llvm.print_function_name(demangler, llvm.text, &capacity)) ||
	       llvm.print_all(demangler, llvm.text, &capacity);
}

// Reads the rest of 'lambda', 'lambda0' or 'unnamed1', which number from nothing, 0, 1.
static unsigned long read_ordinal(const char **at)
{
	const char *digits = *at + 1 + strspn(*at + 1, "abcdefghijklmnopqrstuvwxyz");
	char *end;
	unsigned long number = strtoul(digits, &end, 10);
	*at = end + (*end == '\'');
	return end == digits ? 1 : number + 2;
}

// A requires clause runs to the end of the function that has it, which may be the scope of a
// lambda among template arguments. There it cannot be told from what follows, and stays.
static bool is_last_requires_clause(const char *at, int depth, bool is_local)
{
	return depth == 0 && !is_local && text_starts_with(at, " requires ");
}

// How much of the text has no meaning for its structure. The sign of an operator is no bracket.
static size_t word_size(const char *at)
{
	size_t size = strcspn(at, " '()<>");
	size_t length = strlen("operator");
	bool is_operator = size >= length && memcmp(at + size - length, "operator", length) == 0;
	return size + (is_operator ? strspn(at + size, "<>=") : 0);
}

// 'lambda0'(int) becomes {lambda(int)#2}, and A<B<C>> becomes A<B<C> >.
static void add_in_gnu_spelling(struct buffer *out, const char *text, bool is_local)
{
	struct open_lambda {
		int parentheses;
		unsigned long number;
	};
	AUTO_ARRAY ARRAY(struct open_lambda) lambdas = { 0 };
	int parentheses = 0;
	int angles = 0;
	for (const char *at = text;
	     *at && !is_last_requires_clause(at, parentheses + angles, is_local);) {
		size_t word = word_size(at);
		if (word) {
			buffer_add(out, at, word);
			at += word;
		} else if (*at == '\'' && text_starts_with(at, "'lambda")) {
			buffer_add_text(out, "{lambda");
			array_push(&lambdas,
				   (struct open_lambda){ parentheses, read_ordinal(&at) });
		} else if (*at == '\'' && text_starts_with(at, "'unnamed")) {
			buffer_format(out, "{unnamed type#%lu}", read_ordinal(&at));
		} else {
			bool is_sign = at > text && (at[-1] == ' ' || at[-1] == '-');
			parentheses += (*at == '(') - (*at == ')');
			if (!parentheses && !is_sign)
				angles = MAX(0, angles + (*at == '<') - (*at == '>'));
			if (*at == '>' && at > text + 1 && at[-1] == '>' && at[-2] != ' ')
				buffer_add_char(out, ' ');
			buffer_add_char(out, *at);
			if (*at++ == ')' && lambdas.count &&
			    lambdas.items[lambdas.count - 1].parentheses == parentheses)
				buffer_format(out, "#%lu}", lambdas.items[--lambdas.count].number);
		}
	}
}

// .isra.0.cold becomes [clone .isra.0] [clone .cold].
static void add_clones(struct buffer *out, const char *suffix)
{
	while (*suffix) {
		size_t size = 1 + strcspn(suffix + 1, ".");
		while (suffix[size] && isdigit((uint8_t)suffix[size + 1]))
			size += 1 + strcspn(suffix + size + 1, ".");
		buffer_format(out, " [clone %.*s]", (int)size, suffix);
		suffix += size;
	}
}

bool llvm_cxx_name(struct buffer *out, const char *symbol, bool with_signature)
{
	size_t start = out->count;
	// The name of a coroutine's frame is the only one that holds a dot.
	const char *frame = strstr(symbol, ".Frame");
	const char *suffix = strchrnul(frame ? frame + 1 : symbol, '.');
	AUTO_FREE char *bare = string_copy_n(symbol, suffix - symbol);
	pthread_mutex_lock(&llvm.lock);
	if (!llvm.tried)
		load();
	if (llvm.text) {
		struct demangler demangler;
		llvm.construct(&demangler);
		struct sigaction action = { .sa_sigaction = leave_at_guard,
					    .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART };
		sigaction(SIGSEGV, &action, &llvm.earlier_action);
		if (!llvm.fails_to_parse(&demangler, bare) && print(&demangler, with_signature))
			add_in_gnu_spelling(out, llvm.text, text_starts_with(bare, "_ZZ"));
		sigaction(SIGSEGV, &llvm.earlier_action, NULL);
		llvm.destroy(&demangler);
	}
	pthread_mutex_unlock(&llvm.lock);
	if (out->count > start && with_signature)
		add_clones(out, suffix);
	if (out->count - start > DEMANGLE_MAX_NAME)
		out->count = start;
	return out->count > start;
}
