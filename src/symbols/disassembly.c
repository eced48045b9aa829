#include "symbols/disassembly.h"

#include "symbols/objdump.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>

struct error *disassemble(const struct binary *binary, uint64_t address, uint64_t size,
			  instruction_visitor *visit, void *context)
{
	if (binary->arch != &arch_x86_64)
		return disassemble_with_objdump(binary, address, size, visit, context);
	struct cursor code = binary_code_at(binary, address);
	if (!cursor_left(&code))
		return error_new("%s has no code at that address", binary->path);
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	for (uint64_t offset = 0; offset < size && cursor_left(&code);) {
		ZydisDecodedInstruction instruction;
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
		char text[256];
		bool known =
			ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.at, cursor_left(&code),
							    &instruction, operands)) &&
			ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
				&formatter, &instruction, operands,
				instruction.operand_count_visible, text, sizeof(text),
				address + offset, NULL));
		visit(context, address + offset, known ? text : "(bad)");
		size_t length = known ? instruction.length : 1;
		cursor_bytes(&code, length);
		offset += length;
	}
	return NULL;
}
#else
struct error *disassemble(const struct binary *binary, uint64_t address, uint64_t size,
			  instruction_visitor *visit, void *context)
{
	return disassemble_with_objdump(binary, address, size, visit, context);
}
#endif

const char *disassembly_syntax(const struct binary *binary)
{
	if (binary->arch == &arch_x86_64)
		return arch_host() == &arch_x86_64 ? "Intel" : "AT&T";
	return binary->arch == &arch_aarch64 ? "ARM" : "GNU";
}
