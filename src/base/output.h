// An output file that gets its name only when it is published, so a failure never leaves half a
// file there or harms an earlier one. It follows symbolic links, and keeps the permissions of the
// file that it replaces. "-", devices and pipes are written directly.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/sweeper.h"

struct output {
	struct buffer pending; // append here, then call output_spill()
	int fd;
	int os_code; // the first failed write; later writes are dropped
	char *name;  // as given to output_open()
	char *path;  // of the file itself, past any links
	// Until it is published, a regular file has no name or a temporary one.
	bool is_nameless;
	char *temporary;
	struct sweeper sweeper;
	bool is_regular;
	struct z_stream_s *gzip;
	uint64_t spilled; // bytes that have left `pending`
};

struct error *output_open(const char *path, struct output **result);
// For a file that goes with another: if it is new, it gets the permissions of the one at `model`.
struct error *output_open_like(const char *path, const char *model, struct output **result);
// Standard output or error, which stays open.
struct output *output_to_fd(int fd, const char *name);
// Everything from now on is written as one gzip stream.
void output_compress(struct output *out);
// An unnamed file in memory, to be read back through `fd`.
struct error *output_to_memory(const char *name, struct output **result);
// Writes what is pending once there is enough of it. Errors surface in output_flush().
void output_spill(struct output *out);
struct error *output_flush(struct output *out);
// Gives the file its name, and writing may go on. `keep_old` first renames an earlier file to
// NAME.old.
struct error *output_publish(struct output *out, bool keep_old);
// Flushes, and ends the gzip stream if there is one.
struct error *output_end(struct output *out);
// Ends, closes and publishes.
struct error *output_finish(struct output *out);
// Removes a file that was never published.
void output_free(struct output *out);
DEFINE_DROP(output)
