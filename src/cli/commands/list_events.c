#include "base/intern.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands/list.h"
#include "cli/messages.h"
#include "collect/stat/usage.h"
#include "pmu/counter.h"
#include "view/report/terminal.h"

enum { NAME_WIDTH = 27 };

static const struct {
	const char *key, *title;
} origins[EVENT_ORIGIN_COUNT] = {
	[FROM_STANDARD] = { "standard", "Standard events" },
	[FROM_CORE_TABLE] = { "core", "Events of this core" },
	[FROM_SYSFS] = { "sysfs", "Events that the kernel lists" },
	[FROM_PFM] = { "libpfm4", "The maker's events, from libpfm4" },
};

struct listing {
	struct machine machine;
	struct terminal terminal;
	struct buffer *out;
	bool as_json;
	struct json_writer json;
	enum event_origin origin;
	struct intern_table seen;
	size_t listed, listed_before_origin;
	const char *first_obstacle;
};

static void add_json(struct listing *listing, const char *name, const char *description)
{
	struct json_writer *json = &listing->json;
	json_break(json, 2);
	json_open_object(json, NULL);
	json_put_text(json, "name", name);
	json_put_text(json, "origin", origins[listing->origin].key);
	json_put_text(json, "description", description);
	json_close(json);
}

static void add_text(struct listing *listing, const char *name, const char *description)
{
	const struct terminal *terminal = &listing->terminal;
	if (listing->listed == listing->listed_before_origin)
		buffer_format(listing->out, "%s%s%s%s\n", listing->listed ? "\n" : "",
			      terminal->bold, origins[listing->origin].title, terminal->plain);
	AUTO_FREE char *label = string_format("  %s ", name);
	// In a pipe each event keeps to one line, for grep.
	bool needs_own_line = terminal->width && strlen(label) > NAME_WIDTH;
	if (needs_own_line)
		buffer_format(listing->out, "  %s\n", name);
	terminal_add_paragraph(terminal, listing->out, "", needs_own_line ? "" : label,
			       needs_own_line ? NAME_WIDTH : MAX(strlen(label), (size_t)NAME_WIDTH),
			       description);
}

static void add_if_it_opens(void *context, const char *name, const char *description)
{
	struct listing *listing = context;
	AUTO(event_choice_release) struct event_choice event = { 0 };
	size_t seen_before = intern_count(&listing->seen);
	if (!event_choose(&listing->machine, name, &event) ||
	    intern_text(&listing->seen, event.name) < seen_before)
		return;
	AUTO(counter_close) struct counter counter;
	uint64_t ignored;
	const char *obstacle = counter_open(&listing->machine, &event, 0, &counter);
	bool has_stand_in = usage_count(&(struct rusage){ 0 }, &event, &ignored) ||
			    event_is(&event, "cpu_migrations");
	if (obstacle && !has_stand_in) {
		if (!listing->listed && event_is(&event, "cycles"))
			listing->first_obstacle = obstacle;
		return;
	}
	(listing->as_json ? add_json : add_text)(listing, event.name,
						 description ?: event.description);
	listing->listed++;
}

struct error *list_events(bool as_json, struct output *out)
{
	struct listing listing = { .terminal = terminal_of(out->fd),
				   .out = &out->pending,
				   .as_json = as_json,
				   .json = { &out->pending } };
	machine_read("", &listing.machine);
	if (as_json) {
		json_open_object(&listing.json, NULL);
		json_open_array(&listing.json, "events");
	}
	for (listing.origin = 0; listing.origin < EVENT_ORIGIN_COUNT; listing.origin++) {
		listing.listed_before_origin = listing.listed;
		if (listing.origin != FROM_PFM || listing.machine.pmu_count)
			event_names_visit(&listing.machine, listing.origin, add_if_it_opens,
					  &listing);
	}
	if (as_json) {
		json_break(&listing.json, 0);
		json_close(&listing.json);
		json_end(&listing.json);
	} else if (!listing.first_obstacle) {
		buffer_add_text(
			listing.out,
			"\nRaw codes work too: r01c2, or with fields as in SOURCE/event=0xc2,umask=1/.\n");
	}
	if (listing.first_obstacle)
		print_message("hardware events are left out: %s", listing.first_obstacle);
	intern_release(&listing.seen);
	machine_release(&listing.machine);
	return NULL;
}
