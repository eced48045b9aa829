#include "collect/sample/shared/shortfall.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

// A cause is named if it can account for at least one such part.
enum { PARTS = 4 };

static void add_cause(struct buffer *out, bool applies, const char *cause)
{
	if (applies)
		buffer_format(out, "%s%s", out->count ? "; " : "", cause);
}

void shortfall_explain(const struct shortfall *shortfall, struct buffer *out)
{
	uint64_t least = MAX(shortfall->missing / PARTS, UINT64_C(1));
	add_cause(out, shortfall->lost >= least, "lost samples");
	add_cause(
		out, shortfall->untimed >= least,
		shortfall->with_kernel
			? "time without a timer, as in a process that is exiting or a set-uid program"
			: "programs that sear may not sample, such as set-uid ones");
	add_cause(out, shortfall->in_tails >= least, "very short threads and processes");
	uint64_t known = shortfall->lost + shortfall->untimed + shortfall->in_tails;
	uint64_t rest = shortfall->missing - MIN(known, shortfall->missing);
	if (rest < least && out->count)
		return;
	add_cause(
		out, shortfall->stolen >= least,
		"pauses of this virtual machine by its host (steal time), which the kernel can charge to the program");
	add_cause(out, shortfall->stolen < rest,
		  shortfall->with_kernel
			  ? "times when the timer's interrupt was held up"
			  : "time in the kernel, which its coarse accounting charged to user mode");
}

uint64_t machine_stolen_ns(void)
{
	enum { STEAL_COLUMN = 8 }; // of the first line, by proc_stat(5)
	AUTO_BUFFER struct buffer stat = { 0 };
	if (buffer_read_file(&stat, "/proc/stat") != 0 ||
	    !text_starts_with(buffer_text(&stat), "cpu "))
		return 0;
	char *at = stat.items + strlen("cpu ");
	uint64_t ticks = 0;
	for (size_t i = 0; i < STEAL_COLUMN; i++)
		ticks = strtoull(at, &at, 10);
	return ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}
