#include "collect/loops/x86_64/decoded.h"

bool x86_64_decode(const uint8_t *bytes, size_t size, struct decoded *out)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &out->instruction,
						 out->operands)))
		return false;
	out->bytes = bytes;
	out->name = ZydisMnemonicGetString(out->instruction.mnemonic);
	out->name += out->name[0] == 'v';
	return true;
}

static struct instruction_work describe(struct cursor code, uint64_t address,
					struct data_flow *flow)
{
	struct decoded decoded;
	if (!x86_64_decode(code.at, cursor_left(&code), &decoded)) {
		if (flow)
			*flow = (struct data_flow){ .is_partial = true };
		return (struct instruction_work){ .size = 1, .flow = FLOW_END, .is_unseen = true };
	}
	struct instruction_work work = x86_64_work(&decoded, address);
	if (flow)
		x86_64_data_flow(&decoded, address, &work, flow);
	return work;
}

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R12 = 12, XMM0 = FIRST_FLOAT };

const struct isa isa_x86_64 = {
	.describe = describe,
	.jump_table_of = x86_64_jump_table,
	.stack_pointer = RSP,
	.frame_pointer = RBP,
	.first_argument = RDI,
	.second_argument = RSI,
	.arguments = REGISTERS_FROM(RSI, 2) | REGISTERS_FROM(XMM0, 1),
	.results = REGISTERS_FROM(RAX, 1) | REGISTERS_FROM(RDX, 1) | REGISTERS_FROM(XMM0, 1),
	.kept_by_calls = REGISTERS_FROM(RBX, 1) | REGISTERS_FROM(RBP, 1) | REGISTERS_FROM(R12, 4),
	.argument_vectors = 0xff,
	.result_vectors = 3,
};
