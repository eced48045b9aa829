#include "roofs/roofs.h"

#include <inttypes.h>

#include "base/output.h"
#include "base/text.h"
#include "cli/shared/flags.h"

static const struct flag flags[] = {
	{ "measure", 0, NULL, "measure again, and forget what was measured before" },
	TEXT_OR_JSON_FLAG,
	{ 0 },
};

static char *label_of(const struct roof *roof)
{
	if (roof->kind != ROOF_BANDWIDTH)
		return string_format("%s, %s", roof->kind == ROOF_DOUBLE ? "double" : "single",
				     roof->name);
	bool is_large = roof->capacity >= 8 << 20;
	return roof->capacity ? string_format("%s (%" PRIu64 " %s)", roof->name,
					      roof->capacity >> (is_large ? 20 : 10),
					      is_large ? "MiB" : "KiB")
			      : string_copy(roof->name);
}

static void write_text(const struct roofs *roofs, struct buffer *out)
{
	uint32_t threads = roofs->items[roofs->count - 1].threads;
	bool disturbed = false;
	AUTO_FREE char *all = string_format("%u threads", threads);
	buffer_format(out, "%-18s%10s%*s  Unit\n", "Roof", "1 thread", threads > 1 ? 14 : 0,
		      threads > 1 ? all : "");
	array_for_each (first, roofs) {
		if (first->threads != 1)
			continue;
		AUTO_FREE char *label = label_of(first);
		buffer_repeat(out, ' ', 18 - text_add_fitted(out, label, 18));
		array_for_each (roof, roofs) {
			if (roof->kind != first->kind || !text_equal(roof->name, first->name))
				continue;
			buffer_format(out, "%*.1f%c", roof == first ? 10 : 13, roof->rate / 1e9,
				      roof->disturbed ? '*' : ' ');
			disturbed |= roof->disturbed;
		}
		buffer_add_text(out, first->kind == ROOF_BANDWIDTH ? " GB/s\n" : " GFLOP/s\n");
	}
	if (disturbed)
		buffer_add_text(out, "\n* The machine was busy, so the true roof may be higher.\n"
				     "  Run `sear roofs --measure` when it is idle.\n");
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct error *err = NULL;
	bool as_json = read_table_format(arguments, &err) == FORMAT_JSON;
	if (err)
		return err;
	bool anew = flag_text(arguments, "measure");
	if (anew || roofs_need_measuring())
		print_message("measuring the roofs, which takes a few seconds");
	AUTO_ARRAY struct roofs roofs = { 0 };
	err = roofs_get(anew ? ROOFS_MEASURED_ANEW : ROOFS_CACHED_OR_MEASURED, &roofs);
	if (err)
		return err;
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
	if (as_json)
		roofs_add_json(&out->pending, &roofs);
	else
		write_text(&roofs, &out->pending);
	return output_finish(out);
}

const struct command roofs_command = {
	.name = "roofs",
	.usage = "[FLAGS]",
	.summary = "show this machine's peak arithmetic and bandwidth",
	.details =
		"These are the roofs of a roofline. They are measured on the CPUs that sear may\n"
		"use, and kept in ~/.cache/sear for a day, or for ten minutes if the machine was\n"
		"busy.\n"
		"\n"
		"Example:\n"
		"  sear roofs --measure\n",
	.flag_groups = { flags },
	.run = run,
};
