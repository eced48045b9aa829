// Flags that several commands have, so that each reads and means the same in all of them.
#pragma once

#include "cli/arguments.h"
#include "view/report/report_formats.h"

extern const char *const report_format_names[FORMAT_COUNT];
extern const char *const cost_names[2]; // self, total
const char *exporter_name_at(size_t index);

// clang-format off
#define OUTPUT_FLAG { "output", 'o', "FILE", "where to write (default standard output)" }
#define TEXT_OR_JSON_FLAG \
	{ "format", 'f', "FORMAT", "text (default) or json", \
	  .choices = { report_format_names, FORMAT_CSV } }
#define TABLE_FORMAT_FLAG \
	{ "format", 'f', "FORMAT", "text, json or csv (default: by the ending of -o, or text)", \
	  .choices = { NAMES_IN(report_format_names) } }
#define RAW_FLAG { "raw", 0, NULL, "leave names mangled" }
#define LABEL_FLAG { "label", 0, "KEY=VALUE", "keep this with the recording; may be repeated" }
#define DEBUG_DIR_FLAG \
	{ "debug-dir", 0, "DIR", \
	  "look for debug files in and below this folder too; may be repeated" }
#define PID_FLAG \
	{ "pid", 'p', "PID[,PID]", "attach to these running processes, until Ctrl+C or --duration" }
#define RATE_FLAG \
	{ "rate", 'r', "HZ", "samples for each second of CPU time (default $SAMPLY_RATE or 1000)", \
	  "SAMPLY_RATE" }
#define OPEN_FLAG { "open", 0, NULL, "then show the result in the Firefox Profiler" }
#define SKIP_FLAG { "skip", 0, "REGEX", "leave out the functions that match; may be repeated" }
// clang-format on

// Whether the path's ending names one of the first `count` of those formats.
bool table_format_of_path(const char *path, size_t count, unsigned *format);
// By --format, or else by the ending of -o.
enum report_format read_table_format(const struct arguments *arguments, struct error **err);
