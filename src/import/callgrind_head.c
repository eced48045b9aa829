#include "import/callgrind_head.h"

#include <stdio.h>

bool callgrind_head_is_from(const struct callgrind_head *head, const char *creator)
{
	return text_equal(recording_text(head->rec, head->creator), creator);
}

static void read_command(struct callgrind_head *head, struct lines *lines)
{
	struct recording *rec = head->rec;
	bool is_known = recording_fact(rec, FACT_ARGUMENT);
	AUTO_FREE char *command = string_copy_n(lines->at, lines->end - lines->at);
	head->program = 0;
	for (char *rest = command, *word; (word = strtok_r(rest, " ", &rest));) {
		head->program = head->program ?: recording_intern(rec, path_base_name(word));
		if (!is_known)
			recording_add_fact(rec, FACT_ARGUMENT, word);
	}
}

// sear's own export has the head of a report, such as "the translator, CPU native, hermetic".
static void read_method(struct callgrind_head *head, struct lines *lines)
{
	struct recording *rec = head->rec;
	lines_take_key(lines, "the ");
	AUTO_FREE char *method = string_copy_n(lines->at, lines->end - lines->at);
	char *rest = method;
	recording_add_fact(rec, FACT_ENGINE, strsep(&rest, ","));
	for (const char *part; (part = strsep(&rest, ","));) {
		if (text_starts_with(part, " CPU "))
			recording_add_fact(rec, FACT_CPU_PROFILE, part + strlen(" CPU "));
		else if (text_equal(part, " hermetic"))
			recording_set_number(rec, FACT_HERMETIC, 1);
	}
}

// Such as "70 instructions in user mode, inside parse; 8 rep iterations (incomplete)".
static void read_extent(struct callgrind_head *head, struct lines *lines)
{
	AUTO_FREE char *extent = string_copy_n(lines->at, lines->end - lines->at);
	if (text_ends_with(extent, " (incomplete)")) {
		recording_set_number(head->rec, FACT_INCOMPLETE, 1);
		extent[strlen(extent) - strlen(" (incomplete)")] = '\0';
	}
	*strchrnul(extent, ';') = '\0';
	const char *region = strstr(extent, ", inside ");
	if (region)
		recording_add_fact(head->rec, FACT_REGION, region + strlen(", inside "));
}

// Valgrind's "D1 cache: 32768 B, 64 B, 8-way associative", or sear's "Model: … D1=32768,8,64 …".
static void read_caches(struct callgrind_head *head, struct lines *lines)
{
	AUTO_FREE char *text = string_copy_n(lines->at, lines->end - lines->at);
	const char *ours = text_starts_with(text, "Model: ") ? strstr(text, "I1=") : NULL;
	char name[3];
	unsigned long long size, line, ways = 1;
	if (callgrind_head_is_from(head, "sear") && ours) {
		const char *end = strstr(ours, ", and ") ?: ours + strlen(ours);
		buffer_format(&head->caches, "%.*s", (int)(end - ours), ours);
	} else if (sscanf(text, "%2s cache: %llu B, %llu B, %llu", name, &size, &line, &ways) >=
		   3) {
		buffer_format(&head->caches, "%s%s=%llu,%llu,%llu", head->caches.count ? " " : "",
			      name, size, ways, line);
	}
}

bool callgrind_head_take(struct callgrind_head *head, struct lines *lines)
{
	bool is_from_sear = callgrind_head_is_from(head, "sear");
	if (lines_take_key(lines, "creator:")) {
		head->creator =
			intern_bytes(&head->rec->strings, lines->at, strcspn(lines->at, "- \r\n"));
	} else if (lines_take_key(lines, "cmd:")) {
		read_command(head, lines);
		head->has_command = true;
	} else if (is_from_sear && lines_take_key(lines, "desc: Method: counted by ")) {
		read_method(head, lines);
	} else if (is_from_sear && lines_take_key(lines, "desc: Count: ")) {
		read_extent(head, lines);
	} else if (lines_take_key(lines, "desc:")) {
		read_caches(head, lines);
	} else {
		return false;
	}
	return true;
}

void callgrind_head_add_metrics(struct callgrind_head *head, char *const *names, size_t count,
				size_t first)
{
	struct recording *rec = head->rec;
	const char *name = names[first];
	bool is_instructions = strcasecmp(name, "Ir") == 0;
	recording_add_fact(rec, FACT_METRIC, is_instructions ? "instructions" : name);
	if (!is_instructions)
		recording_add_fact(rec, FACT_UNIT, name);
	for (size_t i = 0; i < count; i++)
		if (i != first)
			recording_add_fact(rec, FACT_METRIC, names[i]);
	// cachegrind describes its caches even if it does not simulate them.
	for (size_t i = 0; i < count; i++) {
		if (text_equal(names[i], "D1mr") && head->caches.count)
			recording_add_fact(rec, FACT_MODELLED_CACHES, buffer_text(&head->caches));
		if (text_equal(names[i], "Bcm"))
			recording_set_number(rec, FACT_MODELLED_BRANCHES, true);
	}
}

void callgrind_head_finish(struct callgrind_head *head)
{
	const char *engine = recording_text(head->rec, head->creator);
	if (!*engine && head->has_command && !head->exceeds_cachegrind)
		engine = "cachegrind";
	if (*engine && !recording_fact(head->rec, FACT_ENGINE))
		recording_add_fact(head->rec, FACT_ENGINE, engine);
	free(head->caches.items);
}
