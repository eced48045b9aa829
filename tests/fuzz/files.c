// Targets for whole files: recordings, and each format that is imported.
#include <xxhash.h>

#include "fuzz.h"
#include "import/import.h"
#include "symbols/symbolize.h"

// Reading this machine's binaries would take most of the time, and differ from one to the next.
static void name_without_binaries(struct recording *rec)
{
	array_for_each (module, &rec->modules) {
		module->build_id = recording_intern(rec, "00");
		module->image = 0;
	}
	symbolize_locations(rec, NULL);
}

void fuzz_recording(const uint8_t *data, size_t size)
{
	AUTO(fd_close) int fd = file_holding(data, size);
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	error_free(recording_file_open_fd(fd, "input", &file));
	if (!file)
		return;
	name_without_binaries(file->rec);
	use_recording(file, XXH3_64bits(data, size));
}

// What an importer accepts must become a whole recording.
static void import(const struct importer *importer, const uint8_t *data, size_t size)
{
	AUTO_FREE char *bytes = text_holding(data, size);
	struct import_source source = { "input", bytes, size };
	if (!importer->recognizes(&source))
		return;
	AUTO(output_drop) struct output *out = scratch_output();
	AUTO(recording_drop) struct recording *rec = recording_new();
	AUTO(error_drop) struct error *refusal = importer->read(&source, rec, out);
	if (refusal)
		return;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	REQUIRE(!recording_file_open_fd(out->fd, "input", &file) && !file->damage);
	name_without_binaries(file->rec);
	uint64_t choice = XXH3_64bits(data, size);
	// Most of the time should go to the parser.
	if (choose(&choice, 16) == 0)
		use_recording(file, choice);
}

#define IMPORT_TARGET(format)                                                                   \
	void fuzz_##format(const uint8_t *data, size_t size)                                    \
	{                                                                                       \
		import(&(struct importer){ #format, format##_recognizes, format##_read }, data, \
		       size);                                                                   \
	}

IMPORT_TARGET(perf)
IMPORT_TARGET(callgrind)
IMPORT_TARGET(folded)
IMPORT_TARGET(pprof)
IMPORT_TARGET(firefox)
IMPORT_TARGET(perf_script)
IMPORT_TARGET(chrome)
IMPORT_TARGET(gperftools)
