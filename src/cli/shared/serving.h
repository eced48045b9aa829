// What the commands that show a profile in a browser have in common.
#pragma once

#include "cli/arguments.h"
#include "export/export.h"

extern const struct flag serving_flags[];

struct serving_options {
	uint16_t port;
	bool start_browser;
	bool prefers_page; // open sear's own page, not the Firefox Profiler
};

void read_serving_flags(const struct arguments *arguments, struct serving_options *out,
			struct error **err);

// Prints the link, and serves until Ctrl+C.
struct error *serve_recording(const struct recording_file *file,
			      const struct export_options *export,
			      const struct serving_options *options);
