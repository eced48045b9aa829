// One recording of one program by any collector, from its start to the finished files.
#pragma once

#include "collect/common/partial_file.h"
#include "export/export.h"
#include "process/attachment.h"
#include "process/child.h"

struct collector_run {
	const struct launch *launch;
	// If this is set, nothing is launched, and `launch` only describes what is attached to.
	const struct attachment *attachment;
	struct recording *rec; // has the facts about the command and the machine, and the labels
	struct output *out;
	// A collector that writes as it goes calls output_publish(out, true) once the program runs,
	// if this is set. Otherwise the file takes its name when the collector has succeeded.
	bool may_publish;
	bool rec_is_as_written;	     // set by a collector, so that the tables need not be read back
	struct partial_file partial; // opened by a collector that does not write as it goes
	// A collector sets one of these two: what sear should exit with, or the program that it
	// prepared, which may run on and which the caller then owns.
	int status;
	struct child *child;
};

// Runs the program, fills `rec`, and writes it to `out` as a finished recording.
typedef struct error *collector_function(const void *options, struct collector_run *run);

// With neither file, the recording exists in memory only.
struct record_job {
	collector_function *collector;
	const void *options;	    // for the collector
	ARRAY(const char *) labels; // KEY=VALUE
	const char *recording_path;
	bool must_read_back;
	bool is_beside_export; // sear chose that path; see beside.h
	const struct exporter *exporter;
	const char *export_path;
	bool keeps_old_export;
	struct export_options export;
};

// Of `run`, the caller sets only `launch` and `attachment`. *out is the recording as read back, or
// NULL if it went to a pipe or a device.
struct error *record_program(const struct record_job *job, struct collector_run *run,
			     struct recording_file **out);

// The first half of record_program(): it neither publishes nor finishes `run->out`, which the
// caller opened and claimed, and leaves `run->partial` open.
struct error *record_to_output(const struct record_job *job, struct collector_run *run,
			       struct recording_file **out);
