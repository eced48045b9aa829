#include "cli/shared/flags.h"

#include "base/text.h"
#include "export/export.h"

const char *const report_format_names[FORMAT_COUNT] = { "text", "json", "csv" };
const char *const cost_names[2] = { "self", "total" };

const char *exporter_name_at(size_t index)
{
	return exporters[index].name;
}

bool table_format_of_path(const char *path, size_t count, unsigned *format)
{
	static const char *const endings[FORMAT_COUNT] = { ".txt", ".json", ".csv" };
	for (unsigned i = 0; i < MIN(count, COUNT_OF(endings)); i++) {
		if (text_ends_with_any_case(path, endings[i])) {
			*format = i;
			return true;
		}
	}
	return false;
}

enum report_format read_table_format(const struct arguments *arguments, struct error **err)
{
	const struct flag *flag = command_flag_named(arguments->command, "format");
	unsigned format = FORMAT_TEXT;
	if (flag)
		table_format_of_path(flag_text(arguments, "output") ?: "", flag->choices.count,
				     &format);
	flag_choice(arguments, "format", &format, err);
	return format;
}
