#include <sys/stat.h>

#include "analysis/diff/judgeable.h"
#include "analysis/kinds/heap_profile.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/shared/reading.h"
#include "export/export.h"
#include "export/roofline_chart.h"
#include "view/diff/roofline_diff_formats.h"
#include "view/diff/stat_diff.h"
#include "workflow/tags.h"

enum { DEFAULT_ROWS = 30, STATUS_LIMIT_PASSED = 1 };
enum diff_format { AS_TEXT, AS_JSON, AS_MARKDOWN, AS_SVG, AS_HTML, DIFF_FORMATS };

static const char *const formats[DIFF_FORMATS] = { "text", "json", "markdown", "svg", "html" };
static const char *const endings[DIFF_FORMATS] = { ".txt", ".json", ".md", ".svg", ".html" };

static const struct flag flags[] = {
	{ "fail-above", 0, "PERCENT",
	  "exit with 1 if the total rose by more than this; -10% demands a fall of a tenth" },
	{ "sort", 0, "COST", "compare each function's self (default) or total cost",
	  .choices = { NAMES_IN(cost_names) } },
	{ "top", 'n', "N", "list at most N functions; 0 lists all (default 30, and all in JSON)" },
	{ "format", 'f', "FORMAT",
	  "text, json, markdown, svg or html (default: by the ending of -o)",
	  .choices = { NAMES_IN(formats) } },
	OUTPUT_FLAG,
	{ 0 },
};

struct request {
	unsigned format, by_total;
	struct diff_view view;
	struct filter filter;
};

static struct error *read_limit(const struct arguments *arguments, struct diff_view *view)
{
	const char *text = flag_text(arguments, "fail-above");
	view->has_limit = text;
	if (!text)
		return NULL;
	bool is_fall = text[0] == '-' && text[1] != '+';
	double size;
	if (!parse_percent(text + is_fall, &size) || (is_fall && size > 100))
		return flag_refusal(arguments, "fail-above",
				    "a percentage of at least -100, such as 0.5% or -10%");
	view->limit_percent = is_fall && size > 0 ? -size : size;
	return NULL;
}

static struct error *read_request(const struct arguments *arguments, struct request *out)
{
	if (arguments->operand_count != SIDES)
		return error_advise(error_new("a diff needs two recordings or tags"),
				    "write: sear diff OLD NEW");
	for (unsigned format = 0; format < DIFF_FORMATS; format++)
		if (text_ends_with_any_case(flag_text(arguments, "output") ?: "", endings[format]))
			out->format = format;
	struct error *err = NULL;
	flag_choice(arguments, "format", &out->format, &err);
	flag_choice(arguments, "sort", &out->by_total, &err);
	uint64_t top = out->format == AS_JSON ? 0 : DEFAULT_ROWS;
	flag_count(arguments, "top", &top, &err);
	out->view.top = top;
	err = err ?: read_limit(arguments, &out->view);
	read_filter_flags(arguments, &out->filter, &err);
	return err;
}

static bool is_same_file(int one, int other)
{
	struct stat first, second;
	return fstat(one, &first) == 0 && fstat(other, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// A warning is printed once. It stands in the output, and goes to standard error as well only if
// the output is not what the user reads next.
static void print_warnings(const struct request *request, const struct output *out,
			   const struct string_list *warnings)
{
	bool is_for_reading = request->format == AS_TEXT || request->format == AS_MARKDOWN;
	if (is_same_file(out->fd, STDERR_FILENO) ||
	    (is_for_reading && is_same_file(out->fd, STDOUT_FILENO)))
		return;
	array_for_each (warning, warnings)
		print_message("warning: %s", *warning);
}

static int fail_limit(const char *subject, const struct request *request)
{
	print_message("the change in %s %s the limit of %g%%", subject,
		      request->view.limit_percent < 0 ? "does not meet" : "is above",
		      request->view.limit_percent);
	return STATUS_LIMIT_PASSED;
}

static struct error *compare_counters(const struct request *request,
				      const struct profile *const profiles[SIDES],
				      struct output *out, int *status)
{
	AUTO(counter_diff_release) struct counter_diff diff;
	struct error *err = counter_diff_make(profiles, &diff);
	if (err)
		return err;
	if (request->format >= AS_SVG)
		return error_advise(error_new("totals of counters have no stacks to draw"),
				    "choose text, json or markdown");
	if (request->view.has_limit && !diff.judged)
		return error_new("the two share no counter that --fail-above could judge");
	if (request->format == AS_TEXT)
		stat_diff_write_text(&diff, &request->view, out);
	else if (request->format == AS_JSON)
		stat_diff_write_json(&diff, &request->view, out);
	else
		stat_diff_write_markdown(&diff, &request->view, out);
	err = output_flush(out);
	if (err)
		return err;
	print_warnings(request, out, &diff.warnings);
	if (request->view.has_limit && counter_diff_exceeds(&diff, request->view.limit_percent))
		*status = fail_limit(diff.judged->name, request);
	return NULL;
}

static struct error *compare_rooflines(const struct request *request,
				       const struct profile *const profiles[SIDES],
				       struct output *out, int *status)
{
	AUTO(roofline_diff_release) struct roofline_diff diff;
	struct error *err = roofline_diff_make(profiles, &diff);
	if (err)
		return err;
	if (request->format == AS_HTML)
		buffer_add_text(
			&out->pending,
			"<!doctype html>\n<meta charset=\"utf-8\">\n<title>Roofline</title>\n");
	if (request->format >= AS_SVG)
		roofline_add_diff_chart(&diff, &out->pending);
	else if (request->format == AS_JSON)
		roofline_diff_write_json(&diff, &request->view, out);
	else
		roofline_diff_write_text(&diff, &request->view, request->format == AS_MARKDOWN,
					 out);
	err = output_flush(out);
	if (err)
		return err;
	print_warnings(request, out, &diff.warnings);
	if (request->view.has_limit && roofline_diff_exceeds(&diff, request->view.limit_percent))
		*status = fail_limit("the time of loops", request);
	return NULL;
}

static struct error *compare(const struct arguments *arguments, const struct request *request,
			     const struct profile *const profiles[SIDES], struct output *out,
			     int *status)
{
	enum detail detail = profiles[OLD]->kind->detail;
	if (detail == DETAIL_LOOPS)
		return compare_rooflines(request, profiles, out, status);
	if (detail == DETAIL_COUNTERS)
		return compare_counters(request, profiles, out, status);
	AUTO(diff_release) struct diff diff = { 0 };
	diff_make(profiles, (const char *const *)arguments->operands, read_name_style(arguments),
		  request->by_total, &diff);
	if (request->format == AS_TEXT)
		diff_write_text(&diff, &request->view, out);
	else if (request->format == AS_JSON)
		diff_write_json(&diff, &request->view, out);
	else if (request->format == AS_MARKDOWN)
		diff_write_markdown(&diff, &request->view, out);
	else if (request->format == AS_SVG)
		svg_write_diff(&diff, out);
	struct error *err = request->format == AS_HTML ? html_write_diff(&diff, out) : NULL;
	err = err ?: output_flush(out);
	if (err)
		return err;
	print_warnings(request, out, &diff.warnings);
	if (request->view.has_limit && diff_exceeds(&diff, request->view.limit_percent)) {
		AUTO_BUFFER struct buffer change = { 0 };
		diff_add_percent(&diff.total, &change);
		AUTO_FREE char *subject = string_format("the total (%s)", buffer_text(&change));
		*status = fail_limit(subject, request);
	}
	return NULL;
}

struct input {
	struct recording_file *file;
	struct profile *profile;
	struct heap_stand_in shown;
};

static void input_release(struct input *input)
{
	heap_stand_in_release(&input->shown);
	profile_free(input->profile);
	recording_file_free(input->file);
}

static struct error *open_side(const struct arguments *arguments, enum side side, struct input *out)
{
	return open_recording(arguments->operands[side], &out->file)
		       ?: refuse_to_overwrite(out->file->path, "the recording",
					      flag_text(arguments, "output") ?: "-");
}

static bool is_from_callgrind(const struct recording *rec)
{
	return recording_fact(rec, FACT_CONTEXTS) &&
	       (recording_fact(rec, FACT_IMPORTED) ||
		text_equal(recording_fact(rec, FACT_ENGINE) ?: "", "callgrind"));
}

// Whether the costs to compare tell inlined code from the function that holds it on this side, but
// not on the other.
static bool alone_shows_inlining(const struct request *request, const struct recording *rec,
				 const struct recording *other)
{
	const struct filter *filter = &request->filter;
	bool uses_contexts =
		filter->focus || filter->ignore || filter->hide || request->format >= AS_SVG;
	return is_from_callgrind(other) ||
	       (uses_contexts &&
		text_equal(recording_fact(rec, FACT_CONTEXTS) ?: "", "instruction") &&
		text_equal(recording_fact(other, FACT_CONTEXTS) ?: "", "function"));
}

static struct error *run(const struct arguments *arguments, int *status)
{
	struct request request = { 0 };
	AUTO(input_release) struct input old = { 0 };
	AUTO(input_release) struct input new = { 0 };
	AUTO(output_drop) struct output *out = NULL;
	struct error *err = read_request(arguments, &request);
	err = err ?: open_side(arguments, OLD, &old) ?: open_side(arguments, NEW, &new);
	if (err)
		return err;
	// Or else each inlined function would seem new or gone.
	request.filter.hides_inlined |=
		alone_shows_inlining(&request, old.file->rec, new.file->rec) ||
		alone_shows_inlining(&request, new.file->rec, old.file->rec);
	err = profile_load(old.file, &request.filter, &old.profile)
		      ?: profile_load(new.file, &request.filter, &new.profile);
	err = err ?: heap_stand_in_load(old.profile, &old.shown);
	err = err ?: heap_stand_in_load(new.profile, &new.shown);
	if (err)
		return err;
	const struct profile *const profiles[SIDES] = { old.shown.profile, new.shown.profile };
	if (tag_failed_since(arguments->operands[NEW]))
		print_message(
			"warning: %s is an earlier run; the last one failed, and is %s" FAILED_ENDING,
			arguments->operands[NEW], arguments->operands[NEW]);
	int verdict = 0;
	err = diff_check_comparable(profiles);
	if (!err && !profiles[NEW]->kind->has_stacks)
		err = refuse_flags_for_stacks(arguments, new.file->path);
	if (!err && request.by_total)
		err = profile_require_totals(profiles[OLD])
			      ?: profile_require_totals(profiles[NEW]);
	if (!err && request.view.has_limit)
		err = check_judgeable(profiles, request.view.limit_percent);
	err = err ?: open_output_flag(arguments, new.file, &out);
	if (!err)
		err = compare(arguments, &request, profiles, out, &verdict) ?: output_finish(out);
	*status = err ? 0 : verdict;
	return err;
}

const struct command diff_command = {
	.name = "diff",
	.usage = "OLD NEW [FLAGS]",
	.summary = "show what changed between two recordings or tags",
	.details = "Functions are matched across rebuilds. For samples, only changes beyond the\n"
		   "sampling noise are listed, and only those count for --fail-above.\n"
		   "\n"
		   "Examples:\n"
		   "  sear diff base head --fail-above 0.5%\n"
		   "  sear diff old.sear new.sear -o changes.svg\n",
	.flag_groups = { flags, filter_flags },
	.reads_recordings = true,
	.max_operands = SIDES,
	.run = run,
};
