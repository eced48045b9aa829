// A real recording of each kind, cut at every length and with a bit flipped in every byte.
#include <glob.h>
#include <sys/mman.h>

#include "analysis/profile/label_costs.h"
#include "recording/chunk.h"
#include "symbols/symbolize.h"
#include "unit.h"

// The plain build tries every byte, and the slower one with sanitizers a part of them.
#ifdef __SANITIZE_ADDRESS__
enum { STRIDE = 41 };
#else
enum { STRIDE = 1 };
#endif

struct copy {
	struct buffer bytes;
	int fd;
	uint64_t total;
};

// Also checks that the functions' own costs add up to it.
static uint64_t total_of(const struct recording_file *file)
{
	// This machine's binaries are not to be read.
	array_for_each (module, &file->rec->modules)
		module->build_id = recording_intern(file->rec, "00");
	symbolize_locations(file->rec, NULL);
	AUTO(profile_drop) struct profile *profile = NULL;
	assert_null(profile_load(file, &(struct filter){ 0 }, &profile));
	AUTO(labels_release) struct labels labels = { 0 };
	labels_make(file->rec, BY_FUNCTION, NAMES_READABLE, &labels);
	AUTO_FREE struct label_cost *costs = label_costs_make(profile, &labels);
	uint64_t sum = 0;
	for (size_t label = 0; label < labels.list.count; label++)
		sum += costs[label].self;
	assert_int_equal(sum, profile->total);
	return sum;
}

// It must be refused, or say that it is damaged and show no more than there was.
static void check_damaged(const struct copy *copy, bool with_costs)
{
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(error_drop) struct error *err = recording_file_open_fd(copy->fd, "test", &file);
	assert_true(err || (file && file->damage));
	if (file && with_costs)
		assert_true(total_of(file) <= copy->total);
}

static void damage(const char *path)
{
	struct copy copy = { .fd = memfd_create("test", 0) };
	assert_int_equal(buffer_read_file(&copy.bytes, path), 0);
	assert_int_equal(write(copy.fd, copy.bytes.items, copy.bytes.count), copy.bytes.count);
	AUTO(recording_file_drop) struct recording_file *whole = NULL;
	assert_null(recording_file_open_fd(copy.fd, path, &whole));
	assert_true(whole && !whole->damage);
	copy.total = whole ? total_of(whole) : 0;

	// All damage to one chunk leaves the same part, so its costs are checked once.
	AUTO_FREE bool *starts_chunk = must_zalloc(copy.bytes.count + 1, sizeof(bool));
	for (struct chunk chunk = { .next_offset = FILE_HEADER_SIZE };
	     chunk_peek(copy.fd, chunk.next_offset, &chunk) == CHUNK_OK;)
		starts_chunk[chunk.next_offset] = true;
	uint64_t seed = 1;
	for (off_t at = (off_t)copy.bytes.count; at--;) {
		if (at % STRIDE && !starts_chunk[at])
			continue;
		uint8_t flipped = copy.bytes.items[at] ^ 1 << next_random(&seed) % 8;
		assert_int_equal(pwrite(copy.fd, &flipped, 1, at), 1);
		check_damaged(&copy, starts_chunk[at]);
		assert_int_equal(pwrite(copy.fd, &copy.bytes.items[at], 1, at), 1);
	}
	for (off_t size = (off_t)copy.bytes.count; size--;) {
		assert_int_equal(ftruncate(copy.fd, size), 0);
		if (size % STRIDE == 0 || starts_chunk[size])
			check_damaged(&copy, starts_chunk[size]);
	}
	close(copy.fd);
	free(copy.bytes.items);
}

TEST(no_cut_or_flip_goes_unnoticed)
{
	AUTO(globfree) glob_t found = { 0 };
	assert_int_equal(glob(FIXTURE_FOLDER "/*.sear", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		damage(found.gl_pathv[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(no_cut_or_flip_goes_unnoticed) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
