// One recording of one program, from its start to the finished files.
#pragma once

#include "collect/sample/sampler.h"
#include "export/export.h"

// At least one of the two files must be asked for.
struct record_job {
	struct sampler_options sampler;
	ARRAY(const char *) labels; // KEY=VALUE
	const char *recording_path;
	bool must_read_back;
	const struct exporter *exporter;
	const char *export_path;
	struct export_options export;
};

// Starts the prepared child. *out is the recording as read back, or NULL if it went to a pipe or a
// device.
struct error *record_program(const struct record_job *job, struct child *child,
			     struct recording_file **out);

// The same name with .sear as its ending, owned by the caller.
char *recording_path_beside(const char *export_path);
