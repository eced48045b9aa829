// The fallback disassembler, for code that Zydis does not decode.
#pragma once

#include "symbols/disassembly.h"

// disassemble() through an installed objdump that knows the binary's architecture.
struct error *disassemble_with_objdump(const struct binary *binary, uint64_t address, uint64_t size,
				       instruction_visitor *visit, void *context);
