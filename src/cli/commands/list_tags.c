#include <inttypes.h>

#include "analysis/profile/profile.h"
#include "analysis/profile/summary.h"
#include "base/text.h"
#include "cli/commands/list.h"
#include "cli/messages.h"
#include "view/report/grid.h"
#include "view/report/report_formats.h"
#include "workflow/input.h"
#include "workflow/tags.h"

static char *describe_ending(const struct recording_file *file)
{
	const struct recording *rec = file->rec;
	if (file->damage || recording_number(rec, FACT_INCOMPLETE))
		return string_copy("incomplete");
	if (recording_number(rec, FACT_EXIT_SIGNAL))
		return string_format("signal %" PRIu64, recording_number(rec, FACT_EXIT_SIGNAL));
	if (recording_number(rec, FACT_EXIT_STATUS))
		return string_format("exit %" PRIu64, recording_number(rec, FACT_EXIT_STATUS));
	return string_copy(recording_fact(rec, FACT_EXIT_STATUS) ? "ok" : "");
}

// 2026-01-02T03:04:05Z as 2026-01-02 03:04.
static char *describe_start(const struct recording *rec)
{
	char *text =
		string_copy_n(recording_fact(rec, FACT_STARTED) ?: "", strlen("YYYY-MM-DD hh:mm"));
	char *separator = strchr(text, 'T');
	if (separator)
		*separator = ' ';
	return text;
}

static void add_cells(struct grid *grid, const char *tag, const struct recording_file *file,
		      uint64_t total)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_FREE char *ending = describe_ending(file);
	AUTO_FREE char *start = describe_start(file->rec);
	grid_add_text(grid, tag);
	text_add_count(&text, total);
	grid_add(grid, &text);
	grid_add_text(grid, ending);
	grid_add_text(grid, recording_fact(file->rec, FACT_ENGINE) ?: "");
	grid_add_text(grid, start);
	AUTO_FREE char *command = summary_command(file->rec);
	grid_add_text(grid, command);
}

static void put_tag(struct json_writer *json, const char *tag, const struct recording_file *file,
		    uint64_t total)
{
	AUTO_FREE char *ending = describe_ending(file);
	json_break(json, 2);
	json_open_object(json, NULL);
	json_put_text(json, "tag", tag);
	json_put_count(json, "total", total);
	json_put_text(json, "ending", ending);
	json_put_text(json, "kind", recording_fact(file->rec, FACT_KIND));
	json_put_text(json, "engine", recording_fact(file->rec, FACT_ENGINE) ?: "");
	json_put_text(json, "started", recording_fact(file->rec, FACT_STARTED) ?: "");
	report_put_json_command(file->rec, json);
	json_close(json);
}

struct error *list_tags(bool as_json, struct output *out)
{
	AUTO(string_list_release) struct string_list tags = { 0 };
	static const char *const titles[] = { "Tag",	"Total",	 "Ending",
					      "Engine", "Started (UTC)", "Command" };
	AUTO(grid_release) struct grid grid = { "lrlLLn" };
	grid_add_titles(&grid, titles);
	tags_list(&tags);
	struct json_writer json = { &out->pending };
	if (as_json) {
		json_open_object(&json, NULL);
		json_open_array(&json, "tags");
	}
	size_t listed = 0;
	array_for_each (tag, &tags) {
		AUTO_FREE char *path = tag_path(*tag);
		AUTO(recording_file_drop) struct recording_file *file = NULL;
		AUTO(profile_drop) struct profile *profile = NULL;
		AUTO(error_drop)
		struct error *err = input_open(path, &file)
					    ?: profile_load(file, &(struct filter){ 0 }, &profile);
		if (err) {
			print_message("warning: leaving out the tag %s: %s", *tag, err->message);
			continue;
		}
		listed++;
		if (as_json)
			put_tag(&json, *tag, file, profile->total);
		else
			add_cells(&grid, *tag, file, profile->total);
	}
	if (as_json) {
		json_break(&json, 0);
		json_close(&json);
		json_end(&json);
	} else if (listed) {
		struct terminal terminal = terminal_of(out->fd);
		grid_write_text(&grid, &terminal, &out->pending);
	} else {
		print_message("this folder has no tags; make one with: sear count -- COMMAND");
	}
	return NULL;
}
