// Targets for the parsers of symbols, lists of functions, sled tables, unwind expressions,
// .ilean files and Lean source.
#include <ctype.h>

#include "base/text.h"
#include "collect/trace/traceable.h"
#include "demangle/demangle.h"
#include "demangle/lean.h"
#include "demangle/rust.h"
#include "fuzz.h"
#include "interpreters/lean_outline.h"
#include "symbols/lean_definitions.h"
#include "unwind/expression.h"

void fuzz_demangle(const uint8_t *data, size_t size)
{
	AUTO_FREE char *symbol = text_holding(data, size);
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer other = { 0 };
	// C++ and Rust names are libiberty's work.
	if (strstr(symbol, "_Z") || strstr(symbol, "_R"))
		return;
	bool is_mangled = demangle(&name, symbol, true);
	REQUIRE(is_mangled ? name.count <= DEMANGLE_MAX_NAME : name.count == 0);
	fold_name(&other, symbol, is_mangled ? buffer_text(&name) : symbol);
	fold_name(&other, "_Z1f", symbol);
	lean_symbol_definition(&other, symbol);
	demangle_text(&other, symbol, size);
	// What libiberty makes of a Rust symbol is then spelled anew.
	AUTO_FREE char *rust =
		string_format("_ZN%zu%s17h0123456789abcdefE", strlen(symbol), symbol);
	name.count = 0;
	if (*symbol && !isdigit((uint8_t)*symbol) && rust_name(&name, rust))
		fold_name(&other, rust, buffer_text(&name));
	REQUIRE(demangle_unfinished_size(symbol, size) <= size);
}

void fuzz_filter(const uint8_t *data, size_t size)
{
	AUTO(fd_close) int fd = file_holding(data, size);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	AUTO(function_filter_release) struct function_filter filter = { 0 };
	AUTO(error_drop) struct error *refusal = function_filter_add_list(&filter, path);
	REQUIRE(refusal || filter.listed.count);
	function_filter_judge(&filter, "main", &(struct verdict){ 0 });
}

// The input is an .ilean file, a NUL, and the module's source.
void fuzz_ilean(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "A.f", "_private.M.0.A.f.go", "A.σ", "instA", "" };
	AUTO_FREE char *index = text_holding(data, size);
	const char *source = index + MIN(strlen(index) + 1, size);
	AUTO(fd_close) int fd = file_holding(data, strlen(index));
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	AUTO(lean_definitions_release) struct lean_definitions definitions = { 0 };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		lean_definitions_add(&definitions, names[i]);
	lean_definitions_read(&definitions, path);
	lean_definitions_confirm(&definitions, "/M.lean", source);
	size_t lines = 1;
	for (const char *c = source; *c; c++)
		lines += *c == '\n';
	array_for_each (definition, &definitions.list)
		REQUIRE(definition->line <= lines && !definition->line == !definition->file);
}

void fuzz_outline(const uint8_t *data, size_t size)
{
	AUTO_FREE char *source = text_holding(data, size);
	AUTO(lean_outline_release) struct lean_outline outline = { 0 };
	lean_outline_make(source, size, &outline);
	array_for_each (command, &outline.commands)
		REQUIRE(command->start < size && command->line <= outline.line_starts.count &&
			lean_outline_command_at(&outline, command->start) == command);
}

// The input is an ELF file.
void fuzz_sleds(const uint8_t *data, size_t size)
{
	AUTO(binary_drop) struct binary *binary = NULL;
	error_free(binary_adopt_image(text_holding(data, size), size, "/input", &binary));
	if (!binary)
		return;
	AUTO(traceable_release) struct traceable traceable;
	traceable_find(binary, &traceable);
	traceable_judge(&traceable, binary, &(struct function_filter){ 0 }, traceable.calls_hooks);
	array_for_each (sled, &traceable.sleds) {
		struct cursor code = binary_code_at(binary, sled->address);
		REQUIRE(sled->function < traceable.functions.count);
		REQUIRE(code.at >= binary->image && code.at < code.end &&
			code.end <= binary->image + size);
	}
}

// libdw splits an expression into operations. Here each is a byte and two varints.
void fuzz_expression(const uint8_t *data, size_t size)
{
	static const uint64_t words[] = { 8, 16, 0, UINT64_MAX, INT64_MIN, 64 };
	struct stack_memory memory = { .bytes = (const char *)words, .size = sizeof(words) };
	struct unwind_state state = { .registers.value = { [6] = 24, [7] = 8, [16] = INT64_MIN },
				      .known = 1 << 6 | 1 << 7 | 1 << 16 };
	AUTO_ARRAY ARRAY(Dwarf_Op) ops = { 0 };
	for (struct cursor c = cursor_over(data, size); cursor_left(&c);) {
		Dwarf_Op op = { .atom = cursor_u8(&c), .offset = 3 * ops.count };
		uint64_t zigzag = cursor_varint(&c);
		op.number = zigzag >> 1 ^ -(zigzag & 1);
		op.number2 = cursor_varint(&c);
		array_push(&ops, op);
	}
	expression_evaluate(ops.items, ops.count, &state, 16, &memory,
			    &(struct expression_result){ 0 });
}
