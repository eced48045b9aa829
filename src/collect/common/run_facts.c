#include "collect/common/run_facts.h"

#include "process/limits.h"

void describe_start(struct recording *rec)
{
	recording_set_number(rec, FACT_START_UNIX_NS, clock_read_ns(CLOCK_REALTIME));
}

void describe_shortage(struct recording *rec)
{
	if (limits_are_tight())
		recording_add_note(
			rec,
			"sear was at its limit of open files, which may be why something is missing here. Raise it with ulimit -n.");
}

void describe_exit(struct recording *rec, const struct child *child)
{
	describe_shortage(rec);
	if (!child || !child->ended)
		return;
	recording_set_number(rec, FACT_EXIT_STATUS, child->status);
	recording_set_number(rec, FACT_EXIT_SIGNAL, child->signal);
	recording_set_number(rec, FACT_USER_NS, child->user_ns);
	recording_set_number(rec, FACT_KERNEL_NS, child->kernel_ns);
}

void describe_survivors(struct recording *rec, const struct child *child, size_t count)
{
	if (child && child->ended && count)
		recording_add_note(
			rec,
			"The recording ended with the command, while %zu of its processes ran on.",
			count);
}

void describe_gap(struct recording *rec, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *reason = string_vformat(format, arguments);
	va_end(arguments);
	recording_add_note(rec, "The %s is incomplete: %s.",
			   recording_fact(rec, FACT_KIND) ?: "count", reason);
	recording_set_number(rec, FACT_INCOMPLETE, true);
}
