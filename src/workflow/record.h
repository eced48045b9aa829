// One run of `sear record`, from the command line to the finished file.
#pragma once

#include "collect/sample/sampler.h"
#include "recording/reader.h"

// Starts the prepared child and records it to `path`. If the ending of that names an export
// format, the file gets that format.
//
// *out is the recording as read back, or NULL if it went to a pipe or a device.
struct error *record_to_path(const struct sampler_options *options, struct child *child,
			     const char *path, struct recording_file **out);
