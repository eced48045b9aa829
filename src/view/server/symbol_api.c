#include "view/server/symbol_api.h"

#include <inttypes.h>
#include <jansson.h>
#include <strings.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "export/firefox.h"
#include "symbols/disassembly.h"
#include "symbols/source_files.h"
#include "symbols/symbolize.h"

enum { MAX_DISASSEMBLED_BYTES = 4 << 20 };

typedef struct error *responder(const struct recording *rec, const json_t *request,
				struct json_writer *answer);

// The viewer knows a path as the export spelled it.
static const char *recorded_path(const struct recording *rec, const char *spelled)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	array_for_each (source, &rec->source_files) {
		printable.count = 0;
		text_add_printable(&printable, recording_text(rec, source->path));
		if (text_equal(buffer_text(&printable), spelled))
			return recording_text(rec, source->path);
	}
	return spelled;
}

static struct error *add_source(const struct recording *rec, const json_t *request,
				struct json_writer *answer)
{
	AUTO_BUFFER struct buffer source = { 0 };
	struct error *err =
		source_file_read(rec, recorded_path(rec, json_text_at(request, "file")), &source);
	if (err)
		return err;
	const char *text = buffer_text(&source);
	json_put_text(answer, "source",
		      text + (text_starts_with(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0));
	return NULL;
}

static const struct function *function_at(const struct recording *rec, const char *debug_id,
					  uint64_t address)
{
	AUTO_FREE bool *is_meant = must_zalloc(rec->modules.count, sizeof(bool));
	for (uint32_t id = 1; id < rec->modules.count; id++)
		is_meant[id] = rec->modules.items[id].kind == MODULE_ELF &&
			       strcasecmp(breakpad_id_of(rec, id).text, debug_id) == 0;
	array_for_each (function, &rec->functions)
		if (is_meant[function->module] && function->address &&
		    address - function->address < MAX(function->size, 1))
			return function;
	return NULL;
}

struct listing {
	uint64_t start;
	struct json_writer *answer;
};

static void add_instruction(void *context, uint64_t address, const char *text)
{
	struct listing *listing = context;
	json_open_array(listing->answer, NULL);
	json_put_count(listing->answer, NULL, address - listing->start);
	json_put_text(listing->answer, NULL, text);
	json_close(listing->answer);
}

// Only the code of recorded functions is given out, and only from the very build that ran.
static struct error *add_assembly(const struct recording *rec, const json_t *request,
				  struct json_writer *answer)
{
	enum { SIZE_IF_UNKNOWN = 64 };
	uint64_t start = strtoull(json_text_at(request, "startAddress"), NULL, 16);
	const struct function *function = function_at(rec, json_text_at(request, "debugId"), start);
	if (!function)
		return error_new("the recording has no function at that address");
	uint64_t size =
		function->size ? function->address + function->size - start : SIZE_IF_UNKNOWN;
	uint64_t asked = strtoull(json_text_at(request, "size"), NULL, 16);
	if (!json_is_true(json_object_get(request, "continueUntilFunctionEnd")))
		size = MIN(size, asked);
	size = MIN(size, (uint64_t)MAX_DISASSEMBLED_BYTES);

	const struct module *module = &rec->modules.items[function->module];
	AUTO(binary_drop) struct binary *binary = NULL;
	struct error *err = module_reopen(rec, module, &binary);
	if (err)
		return error_wrap(err, "%s", recording_text(rec, module->path));
	AUTO_FREE char *start_text = string_format("0x%" PRIx64, start);
	AUTO_FREE char *size_text = string_format("0x%" PRIx64, size);
	json_put_text(answer, "startAddress", start_text);
	json_put_text(answer, "size", size_text);
	json_put_text(answer, "arch", binary->arch ? binary->arch->name : "unknown");
	json_put_texts(answer, "syntax", (char *[]){ (char *)disassembly_syntax(binary) }, 1);
	json_open_array(answer, "instructions");
	err = disassemble(binary, start, size, add_instruction, &(struct listing){ start, answer });
	json_close(answer);
	return err;
}

void answer_with_error(const char *message, struct buffer *answer)
{
	struct json_writer json = { answer, .is_compact = true };
	answer->count = 0;
	json_open_object(&json, NULL);
	json_put_text(&json, "error", message);
	json_close(&json);
}

static void respond(responder *add, const struct recording *rec, const struct buffer *body,
		    struct buffer *answer)
{
	json_t *request = json_loadb(body->items, body->count, 0, NULL);
	struct json_writer json = { answer, .is_compact = true };
	json_open_object(&json, NULL);
	AUTO(error_drop)
	struct error *err =
		request ? add(rec, request, &json) : error_new("the request is not JSON");
	json_decref(request);
	json_close(&json);
	if (err)
		answer_with_error(err->message, answer);
}

void answer_source_request(const struct recording *rec, const struct buffer *body,
			   struct buffer *answer)
{
	respond(add_source, rec, body, answer);
}

void answer_assembly_request(const struct recording *rec, const struct buffer *body,
			     struct buffer *answer)
{
	respond(add_assembly, rec, body, answer);
}
