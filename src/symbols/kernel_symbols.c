#include "symbols/kernel_symbols.h"

#include "base/clock.h"
#include "base/thread.h"

#define SYMBOL_LIST "/proc/kallsyms"

static struct {
	pthread_t thread;
	bool started;
	struct buffer text;
} ahead;

struct kernel_symbol {
	uint64_t address;
	const char *name; // NULL for data, which only marks where code ends
};

char *kernel_boot_id(void)
{
	AUTO_BUFFER struct buffer id = { 0 };
	buffer_read_file(&id, "/proc/sys/kernel/random/boot_id");
	const char *text = buffer_text(&id);
	return string_copy_n(text, strcspn(text, "\n"));
}

static void *read_in_idle_time(void *unused)
{
	// Reserve the memory first. Growing the buffer later would take a lock that all of sear's
	// threads need, and a thread of idle priority could be preempted while holding it, for as
	// long as the program runs.
	array_reserve(&ahead.text, (size_t)32 << 20);
	thread_prefer_idle_time();
	buffer_read_file(&ahead.text, SYMBOL_LIST);
	return unused;
}

void kernel_symbols_read_ahead(void)
{
	ahead.started = ahead.started || thread_start(&ahead.thread, read_in_idle_time, NULL) == 0;
}

// On a busy machine idle time may never come, so the wait for it is short.
static struct buffer read_list(void)
{
	struct buffer text = { 0 };
	struct timespec deadline =
		timespec_from_ns(clock_read_ns(CLOCK_REALTIME) + 100 * NS_PER_MS);
	if (ahead.started && pthread_timedjoin_np(ahead.thread, NULL, &deadline) == 0) {
		text = ahead.text;
		ahead.text = (struct buffer){ 0 };
		ahead.started = false;
	} else {
		buffer_read_file(&text, SYMBOL_LIST);
	}
	return text;
}

// Of the names at one address, the one with the fewest leading underscores comes last and wins.
static int by_address(const void *left, const void *right)
{
	const struct kernel_symbol *a = left;
	const struct kernel_symbol *b = right;
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	size_t a_underscores = a->name ? strspn(a->name, "_") : SIZE_MAX;
	size_t b_underscores = b->name ? strspn(b->name, "_") : SIZE_MAX;
	return COMPARE(b_underscores, a_underscores);
}

// Without modules the list is in order of address, and only the names at one address need sorting.
static void sort_symbols(struct kernel_symbol *symbols, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && symbols[end].address == symbols[first].address)
			end++;
		if (end < count && symbols[end].address < symbols[first].address) {
			qsort(symbols, count, sizeof(*symbols), by_address);
			return;
		}
		if (end - first > 1)
			qsort(symbols + first, end - first, sizeof(*symbols), by_address);
	}
}

void find_kernel_symbols(struct lookups *lookups)
{
	AUTO_BUFFER struct buffer text = read_list();
	AUTO_ARRAY ARRAY(struct kernel_symbol) symbols = { 0 };

	char *rest = buffer_text(&text);
	// A line is "ADDRESS TYPE NAME", then perhaps a tab and a module. Hidden addresses are 0.
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *after;
		uint64_t address = strtoull(line, &after, 16);
		if (!address || strnlen(after, 4) < 4)
			continue;
		after[strcspn(after, "\t")] = '\0';
		const char *name = strchr("tTwW", after[1]) ? after + 3 : NULL;
		array_push(&symbols, (struct kernel_symbol){ address, name });
	}
	sort_symbols(symbols.items, symbols.count);
	for (size_t i = 0; i + 1 < symbols.count; i++) {
		const struct kernel_symbol *symbol = &symbols.items[i];
		uint64_t size = symbol[1].address - symbol->address;
		// The list has no sizes. A gap this long leads out of the kernel's own code.
		if (!symbol->name || size > 1 << 20)
			continue;
		struct lookup_range range = lookups_within(lookups, symbol->address, size);
		array_for_each (lookup, &range) {
			lookup->symbol = lookups_keep(lookups, string_copy(symbol->name));
			lookup->start = symbol->address;
			lookup->size = size;
		}
	}
	if (!symbols.count)
		array_push(
			&lookups->notes,
			string_copy("Kernel frames have no names, because /proc/kallsyms hides its "
				    "addresses from this user."));
}
