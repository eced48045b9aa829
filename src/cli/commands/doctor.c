#include "workflow/doctor.h"
#include "base/json_writer.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/shared/flags.h"
#include "view/report/terminal.h"

enum { LABEL_WIDTH = 24 };

static const struct flag flags[] = {
	TEXT_OR_JSON_FLAG,
	{ 0 },
};

static void write_text(const struct findings *findings, struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	array_for_each (finding, findings) {
		AUTO_FREE char *label =
			string_format("%-5s%s", finding->works ? "yes" : "NO", finding->title);
		terminal_add_paragraph(&terminal, &out->pending,
				       finding->works ? "" : terminal.warning, label, LABEL_WIDTH,
				       finding->detail);
		// The command is never wrapped, so that it can be copied.
		if (finding->remedy)
			buffer_format(&out->pending, "%*s%s$ %s%s\n", LABEL_WIDTH, "",
				      terminal.bold, finding->remedy, terminal.plain);
	}
}

static void write_json(const struct findings *findings, struct buffer *out)
{
	struct json_writer *json = &(struct json_writer){ out };
	json_open_object(json, NULL);
	json_open_array(json, "checks");
	array_for_each (finding, findings) {
		json_break(json, 2);
		json_open_object(json, NULL);
		json_put_text(json, "name", finding->key);
		json_put_bool(json, "works", finding->works);
		json_put_text(json, "detail", finding->detail);
		json_put_text(json, "remedy", finding->remedy);
		json_close(json);
	}
	json_break(json, 0);
	json_close(json);
	json_end(json);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct error *err = NULL;
	bool as_json = read_table_format(arguments, &err) == FORMAT_JSON;
	if (err)
		return err;
	AUTO(findings_release) struct findings findings = { 0 };
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
	doctor_run(&findings);
	if (as_json)
		write_json(&findings, &out->pending);
	else
		write_text(&findings, out);
	return output_finish(out);
}

const struct command doctor_command = {
	.name = "doctor",
	.usage = "[FLAGS]",
	.summary = "tell what works on this machine, and how to get the rest",
	.details = "It tries each feature as the current user, and changes nothing. Where one\n"
		   "command would make a feature work, that command is shown.\n"
		   "\n"
		   "Example:\n"
		   "  sear doctor\n",
	.flag_groups = { flags },
	.run = run,
};
