#include "import/firefox_libraries.h"

#include <ctype.h>
#include <strings.h>

#include "base/clock.h"
#include "elf/search.h"

enum { ID_SIZE = 16, HASHED_CODE_SIZE = 4096 };

uint32_t firefox_library_add(struct recording *rec, const json_t *library)
{
	const char *path = json_text_at(library, "path");
	AUTO_FREE char *build_id = string_copy(json_text_at(library, "codeId"));
	for (char *c = build_id; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	struct module module = {
		MODULE_MEMORY, recording_intern(rec, *path ? path : json_text_at(library, "name"))
	};
	module.build_id = recording_intern(rec, build_id);
	return array_push(&rec->modules, module);
}

// Breakpad knows a file without a build id by the first page of its code, folded into 16 bytes.
static bool has_breakpad_id(const struct binary *binary, const char *wanted)
{
	static const uint8_t order[ID_SIZE] = {
		3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15
	};
	struct section text;
	if (!binary_find_section(binary, ".text", &text))
		return false;
	uint8_t folded[ID_SIZE] = { 0 };
	for (size_t i = 0; i < MIN(text.header.sh_size, (size_t)HASHED_CODE_SIZE); i++)
		folded[i % ID_SIZE] ^= text.bytes[i];
	AUTO_BUFFER struct buffer id = { 0 };
	for (size_t i = 0; i < ID_SIZE; i++)
		buffer_format(&id, "%02x", folded[order[i]]);
	return strncasecmp(buffer_text(&id), wanted, id.count) == 0;
}

static uint64_t lowest_address(const struct binary *binary)
{
	array_for_each (segment, &binary->segments)
		if (segment->p_type == PT_LOAD)
			return segment->p_vaddr;
	return 0;
}

void firefox_library_find(struct named_profile *profile, uint32_t id, const json_t *library,
			  uint64_t written_ns)
{
	struct recording *rec = profile->rec;
	const struct module *module = &rec->modules.items[id];
	const char *path = recording_text(rec, module->path);
	if (*path == '[')
		return;
	AUTO(binary_drop) struct binary *binary = NULL;
	AUTO(error_drop)
	struct error *err = binary_find(path, recording_text(rec, module->build_id), &binary);
	// An id made from one page of code is weak evidence, so the file must also be older than
	// the profile.
	if (!err && !module->build_id &&
	    (!has_breakpad_id(binary, json_text_at(library, "breakpadId")) ||
	     (!*search_sysroot() && timespec_to_ns(binary->opened_as.st_mtim) > written_ns)))
		err = error_new("it has changed since the recording");
	if (err) {
		recording_add_note(rec, "%s has addresses in place of names: %s.", path,
				   err->message);
		return;
	}
	array_for_each (location, &rec->locations)
		location->address += location->module == id ? lowest_address(binary) : 0;
	named_profile_use_binary(profile, id, take(&binary));
}
