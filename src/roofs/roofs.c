// Caches the roofs in a file for each machine. They expire, because a virtual machine cannot see
// everything that slowed its measurement. Roofs that are known to be disturbed expire sooner.
#include "roofs/roofs.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

#include "base/cache.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "roofs/measure.h"

enum { LIFE_SECONDS = 24 * 60 * 60, DISTURBED_LIFE_SECONDS = 10 * 60 };

static const char *const kind_names[] = { "double", "single", "bandwidth" };

void roofs_add_json(struct buffer *out, const struct roofs *roofs)
{
	struct json_writer *json = &(struct json_writer){ out };
	json_open_object(json, NULL);
	json_open_array(json, "roofs");
	array_for_each (roof, roofs) {
		json_break(json, 2);
		json_open_object(json, NULL);
		json_put_text(json, "kind", kind_names[roof->kind]);
		json_put_text(json, "name", roof->name);
		json_put_count(json, "vector_bits", roof->vector_bits);
		json_put_count(json, "threads", roof->threads);
		json_put_count(json, "capacity", roof->capacity);
		json_put_fixed_if(json, "rate", true, roof->rate, 0);
		json_put_bool(json, "disturbed", roof->disturbed);
		json_close(json);
	}
	json_break(json, 0);
	json_close(json);
	json_end(json);
}

static bool parse_roof(json_t *object, struct roof *roof)
{
	const char *kind, *name;
	int bits, threads, disturbed;
	json_int_t capacity;
	double rate;
	if (json_unpack(object, "{s:s, s:s, s:i, s:i, s:I, s:F, s:b}", "kind", &kind, "name", &name,
			"vector_bits", &bits, "threads", &threads, "capacity", &capacity, "rate",
			&rate, "disturbed", &disturbed))
		return false;
	*roof = (struct roof){ ROOF_DOUBLE, "", bits, threads, capacity, rate, disturbed };
	snprintf(roof->name, sizeof(roof->name), "%s", name);
	while (roof->kind < ROOF_BANDWIDTH && !text_equal(kind, kind_names[roof->kind]))
		roof->kind++;
	return text_equal(kind, kind_names[roof->kind]) && bits >= 0 && threads > 0 &&
	       capacity >= 0 && rate > 0;
}

// NULL if the user has no place for caches.
static char *cache_path(const struct host *host)
{
	AUTO_FREE char *identity = host_identity(host);
	AUTO_FREE char *versioned = string_format("%s %s", SEAR_VERSION, identity);
	AUTO_FREE char *name = string_format("roofs-%016" PRIx64 ".json",
					     (uint64_t)XXH3_64bits(versioned, strlen(versioned)));
	return cache_path_of(name);
}

// Leaves `roofs` empty unless the file is whole. Returns whether they are still good.
static bool cache_read(const char *path, struct roofs *roofs)
{
	struct stat file;
	if (!path || stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return false;
	json_auto_t *root = json_load_file(path, 0, NULL);
	const json_t *list = json_object_get(root, "roofs");
	time_t life = LIFE_SECONDS, age = time(NULL) - file.st_mtime;
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct roof roof;
		if (!parse_roof(json_array_get(list, i), &roof)) {
			roofs->count = 0;
			break;
		}
		array_push(roofs, roof);
		life = roof.disturbed ? DISTURBED_LIFE_SECONDS : life;
	}
	// A file server's clock may be a little ahead.
	return roofs->count && labs(age) < life;
}

static void cache_write(const char *path, const struct roofs *roofs)
{
	AUTO_BUFFER struct buffer json = { 0 };
	roofs_add_json(&json, roofs);
	cache_store(path, json.items, json.count);
}

// A measurement on a busy machine does not replace a better one.
static void keep_better(struct roofs *roofs, const struct roofs *earlier)
{
	array_for_each (roof, roofs)
		array_for_each (old, earlier)
			if (roof->disturbed && old->rate > roof->rate && old->kind == roof->kind &&
			    old->threads == roof->threads && text_equal(old->name, roof->name))
				*roof = *old;
}

bool roofs_need_measuring(void)
{
	struct host host;
	host_describe(&host);
	AUTO_FREE char *path = cache_path(&host);
	AUTO_ARRAY struct roofs cached = { 0 };
	return !cache_read(path, &cached);
}

struct error *roofs_get(enum roofs_source source, struct roofs *roofs)
{
	struct host host;
	host_describe(&host);
	AUTO_FREE char *path = cache_path(&host);
	*roofs = (struct roofs){ 0 };
	if (source == ROOFS_CACHED_OR_MEASURED && cache_read(path, roofs))
		return NULL;
	AUTO_ARRAY struct roofs earlier = *roofs;
	*roofs = (struct roofs){ 0 };
	struct error *err = roofs_measure(&host, roofs);
	if (err)
		return err;
	keep_better(roofs, &earlier);
	if (path)
		cache_write(path, roofs);
	return NULL;
}
