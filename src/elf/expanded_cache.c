#include "elf/expanded_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/cache.h"
#include "base/clock.h"
#include "base/text.h"

#define FOLDER "debug"

// Raise the layout's number when images get other contents.
enum { LAYOUT = 2, LEAST_SIZE = 256 << 10, MAX_SIZE = 32 << 20, MAX_TOTAL_SIZE = 256 << 20 };
enum { PIECE_SIZE = 1 << 16 };

// It reads in pieces, since a mapping would keep all pages in memory. 0 if the file is too short.
static uint64_t digest_file(int fd, size_t size, uint64_t seed)
{
	char piece[PIECE_SIZE];
	for (size_t done = 0; done < size; done += sizeof(piece)) {
		size_t wanted = MIN(sizeof(piece), size - done);
		if (pread(fd, piece, wanted, (off_t)done) != (ssize_t)wanted)
			return 0;
		seed = XXH3_64bits_withSeed(piece, wanted, seed);
	}
	return seed;
}

static uint64_t digest_image(const char *image, size_t size, uint64_t seed)
{
	for (size_t done = 0; done < size; done += PIECE_SIZE)
		seed = XXH3_64bits_withSeed(image + done, MIN((size_t)PIECE_SIZE, size - done),
					    seed);
	return seed;
}

uint64_t expanded_cache_key(int fd, size_t size)
{
	return size <= MAX_SIZE ? digest_file(fd, size, LAYOUT) : 0;
}

static char *path_for(uint64_t key)
{
	AUTO_FREE char *name = string_format(FOLDER "/%016" PRIx64, key);
	return key ? cache_path_of(name) : NULL;
}

struct binary *expanded_cache_open(uint64_t key, const char *path)
{
	AUTO_FREE char *cached = path_for(key);
	AUTO(fd_close)
	int fd = cached ? open(cached, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) : -1;
	struct stat info;
	uint64_t digest;
	if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || info.st_uid != geteuid() ||
	    info.st_size < LEAST_SIZE || info.st_size > MAX_SIZE + (off_t)sizeof(digest))
		return NULL;
	size_t size = info.st_size - sizeof(digest);
	if (pread(fd, &digest, sizeof(digest), (off_t)size) != sizeof(digest) ||
	    digest_file(fd, size, key) != digest)
		return NULL;
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } });
	struct binary *binary = NULL;
	error_free(binary_adopt_fd(fd_take(&fd), path, &binary));
	return binary;
}

struct entry {
	uint64_t used_ns, size;
	char name[NAME_MAX + 1];
};

static int by_last_use(const void *left, const void *right)
{
	return COMPARE(((const struct entry *)right)->used_ns,
		       ((const struct entry *)left)->used_ns);
}

static void remove_oldest(void)
{
	AUTO_FREE char *path = cache_path_of(FOLDER);
	DIR *folder = path ? opendir(path) : NULL;
	if (!folder)
		return;
	AUTO_ARRAY ARRAY(struct entry) entries = { 0 };
	for (struct dirent *file; (file = readdir(folder));) {
		struct stat info;
		if (fstatat(dirfd(folder), file->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !S_ISREG(info.st_mode))
			continue;
		struct entry entry = { timespec_to_ns(info.st_atim), info.st_size };
		snprintf(entry.name, sizeof(entry.name), "%s", file->d_name);
		array_push(&entries, entry);
	}
	array_sort(&entries, by_last_use);
	uint64_t total = 0;
	array_for_each (entry, &entries)
		if ((total += entry->size) > MAX_TOTAL_SIZE)
			unlinkat(dirfd(folder), entry->name, 0);
	closedir(folder);
}

void expanded_cache_store(uint64_t key, const void *image, size_t size)
{
	AUTO_FREE char *path = size >= LEAST_SIZE && size <= MAX_SIZE ? path_for(key) : NULL;
	// Under sudo, HOME may be that of a user who could not remove what root has put there.
	if (!path || (!geteuid() && getenv("SUDO_UID")))
		return;
	// A damaged copy may be there, and no output replaces an ELF file.
	unlink(path);
	uint64_t digest = digest_image(image, size, key);
	cache_store_parts(
		path, (struct iovec[]){ { (void *)image, size }, { &digest, sizeof(digest) } }, 2);
	remove_oldest();
}
