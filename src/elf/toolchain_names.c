#include "elf/toolchain_names.h"

#include <inttypes.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/cache.h"
#include "base/clock.h"
#include "base/text.h"
#include "elf/archive_match.h"

enum {
	MAX_CACHED_SIZE = 256 << 20,
	RUNTIME_ARCHIVES = 2, // the first of `sources`
};

// What each shared library may be linked from, relative to its folder. Lean's own releases also
// link the C++ library, GMP and libuv statically, and ship them one folder up.
static const struct {
	const char *library, *archives[12];
} sources[] = {
	{ "libleanshared.so",
	  { "libleanrt.a", "libleancpp.a", "libInit.a", "libStd.a", "libLean.a", "../libc++.a",
	    "../libc++abi.a", "../libunwind.a", "../libgmp.a", "../libuv.a" } },
	{ "libLake_shared.so", { "libLake.a" } },
};

// Also adds to `identity` what tells this set of files from another.
static void find_archives(const struct binary *binary, struct string_list *paths,
			  struct buffer *identity)
{
	const char *name = path_base_name(binary->path);
	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		if (!text_equal(name, sources[i].library))
			continue;
		for (const char *const *archive = sources[i].archives; *archive; archive++) {
			AUTO_FREE char *path =
				string_format("%s%.*s%s", binary->root ?: "",
					      (int)(name - binary->path), binary->path, *archive);
			struct stat info;
			if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || access(path, R_OK))
				continue;
			buffer_format(identity, "%s %jd %" PRIu64 "\n", *archive,
				      (intmax_t)info.st_size, timespec_to_ns(info.st_mtim));
			array_push(paths, take(&path));
		}
	}
}

// Lean is often linked without a build id. The index of its unwind data then stands in for one, as
// it holds the address of every function.
static char *cache_path(const struct binary *binary, struct buffer *identity)
{
	struct section index;
	buffer_format(identity, "%s %s", SEAR_VERSION, binary->build_id);
	if (!*binary->build_id && binary_find_section(binary, ".eh_frame_hdr", &index))
		buffer_format(identity, " %" PRIx64 " %zu %" PRIu64,
			      (uint64_t)XXH3_64bits(index.bytes, index.header.sh_size),
			      binary->size, timespec_to_ns(binary->opened_as.st_mtim));
	else if (!*binary->build_id)
		return NULL;
	AUTO_FREE char *name = string_format(
		"names-%016" PRIx64, (uint64_t)XXH3_64bits(identity->items, identity->count));
	return cache_path_of(name);
}

// The file is a checksum of the entries, and then the entries as one zstd frame.
static bool cache_read(const char *path, struct buffer *entries)
{
	AUTO_BUFFER struct buffer file = { 0 };
	struct stat info;
	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || buffer_read_file(&file, path))
		return false;
	struct cursor c = cursor_over(file.items, file.count);
	uint64_t checksum = cursor_u64(&c);
	unsigned long long size = ZSTD_getFrameContentSize(c.at, cursor_left(&c));
	if (size > MAX_CACHED_SIZE)
		return false;
	array_reserve(entries, size);
	if (ZSTD_decompress(entries->items, size, c.at, cursor_left(&c)) != size ||
	    XXH3_64bits(entries->items, size) != checksum)
		return false;
	entries->count = size;
	return true;
}

static void cache_write(const char *path, const struct buffer *entries)
{
	uint64_t checksum = XXH3_64bits(entries->items, entries->count);
	size_t room = ZSTD_compressBound(entries->count);
	AUTO_FREE char *file = must_alloc(sizeof(checksum) + room);
	memcpy(file, &checksum, sizeof(checksum));
	size_t size =
		ZSTD_compress(file + sizeof(checksum), room, entries->items, entries->count, 1);
	if (!ZSTD_isError(size))
		cache_store(path, file, sizeof(checksum) + size);
}

static void visit_names(struct binary *binary, bool runtime_is_enough,
			toolchain_name_visitor *visit, void *context)
{
	AUTO(string_list_release) struct string_list archives = { 0 };
	AUTO_BUFFER struct buffer identity = { 0 };
	find_archives(binary, &archives, &identity);
	if (!archives.count || binary_find_section(binary, ".symtab", &(struct section){ 0 }))
		return;
	AUTO_FREE char *path = cache_path(binary, &identity);
	AUTO_BUFFER struct buffer entries = { 0 };
	if (!path || !cache_read(path, &entries)) {
		struct string_list wanted = archives;
		wanted.count = runtime_is_enough ? MIN(wanted.count, (size_t)RUNTIME_ARCHIVES)
						 : wanted.count;
		bool is_complete = archives_match(binary, &wanted, &entries) && !runtime_is_enough;
		if (path && is_complete && !binary_was_overwritten(binary))
			cache_write(path, &entries);
	}
	for (struct cursor c = cursor_over(entries.items, entries.count); cursor_left(&c);) {
		uint64_t start = cursor_varint(&c);
		uint64_t size = cursor_varint(&c);
		const char *symbol = cursor_text(&c);
		if (!c.overrun)
			visit(context, start, size, symbol);
	}
}

void toolchain_names_visit(struct binary *binary, toolchain_name_visitor *visit, void *context)
{
	visit_names(binary, false, visit, context);
}

void toolchain_runtime_names_visit(struct binary *binary, toolchain_name_visitor *visit,
				   void *context)
{
	visit_names(binary, true, visit, context);
}
