// The file that sear shares with programs that were built with the plugin.
#pragma once

#include "base/error.h"
#include "collect/loops/counted.h"
#include "wire/loops.h"

struct plugin_file {
	int fd;
	char *variable; // NAME=VALUE, for the program's environment
};

// The new file is set up for the timing pass.
struct error *plugin_file_new(struct plugin_file **out);
void plugin_file_free(struct plugin_file *file);
DEFINE_DROP(plugin_file)

struct loops_header plugin_file_header(const struct plugin_file *file);
struct error *plugin_file_start_counting(const struct plugin_file *file);
void plugin_file_read(const struct plugin_file *file, struct counted_loops *out);
