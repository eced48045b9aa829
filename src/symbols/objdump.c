#include "symbols/objdump.h"

#include <inttypes.h>

#include "base/text.h"
#include "process/helper.h"

static const char *machine_name(const struct binary *binary)
{
	return binary->arch ? binary->arch->name : "unknown";
}

static char *find_objdump(const struct binary *binary)
{
	AUTO_FREE char *cross = string_format("%s-linux-gnu-objdump", machine_name(binary));
	char *program = find_program(cross);
	if (!program && binary->arch == arch_host())
		program = find_program("objdump");
	return program ?: find_program("llvm-objdump");
}

// An instruction's line is like "  7a4:\tadd\tx0, x0, #0x1".
static void visit_line(char *line, instruction_visitor *visit, void *context)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (rest == line || *rest != ':' || !strchr(rest, '\t'))
		return;
	AUTO_BUFFER struct buffer text = { 0 };
	rest++;
	for (char *word; (word = strtok_r(rest, " \t", &rest));)
		buffer_format(&text, "%s%s", text.count ? " " : "", word);
	visit(context, address, buffer_text(&text));
}

struct error *disassemble_with_objdump(const struct binary *binary, uint64_t address, uint64_t size,
				       instruction_visitor *visit, void *context)
{
	AUTO_FREE char *program = find_objdump(binary);
	if (!program)
		return error_new(
			"to disassemble %s code, install %s-linux-gnu-objdump (binutils) or llvm-objdump",
			machine_name(binary), machine_name(binary));
	AUTO_FREE char *start = string_format("--start-address=0x%" PRIx64, address);
	AUTO_FREE char *stop = string_format("--stop-address=0x%" PRIx64, address + size);
	char *command[] = { program, "-d",	   "-C", "--no-show-raw-insn", start, stop,
			    "--",    binary->path, NULL };
	AUTO_BUFFER struct buffer output = { 0 };
	int status = 0;
	struct error *err =
		binary->fd < 0 ? error_new("%s has no file to disassemble", binary->path)
			       : helper_run(&(struct launch){ command }, &output, NULL, &status);
	if (err || status)
		return err ?: error_new("%s failed on %s", program, binary->path);
	for (char *rest = buffer_text(&output), *line; (line = strsep(&rest, "\n"));)
		visit_line(line, visit, context);
	return NULL;
}
