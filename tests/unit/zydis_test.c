// What the translator needs of Zydis: to find its file, and to decode every instruction that CPUID
// offers a program, also on CPUs that this one is not.
#include <stdio.h>
#include <string.h>

#include "unit.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>

#include "collect/translator/launch.h"
#include "translator/arch/x86_64/known_features.h"

enum { EAX, EBX, ECX, EDX };

// One instruction of each feature, encoded as in Intel's and AMD's manuals.
static const struct feature {
	const char *name;
	uint32_t leaf, subleaf, word, bit;
	bool is_offered;
	uint8_t code[15];
} features[] = {
	{ "AVX2", 7, 0, EBX, 5, true, { 0xc5, 0xfd, 0xfe, 0xc0 } },
	{ "SHA", 7, 0, EBX, 29, true, { 0x0f, 0x38, 0xc8, 0xc0 } },
	{ "WAITPKG", 7, 0, ECX, 5, true, { 0x66, 0x0f, 0xae, 0xf1 } },
	{ "GFNI", 7, 0, ECX, 8, true, { 0x66, 0x0f, 0x38, 0xcf, 0xc0 } },
	{ "MOVDIRI", 7, 0, ECX, 27, true, { 0x0f, 0x38, 0xf9, 0x00 } },
	{ "SERIALIZE", 7, 0, EDX, 14, true, { 0x0f, 0x01, 0xe8 } },
	{ "AVX512-FP16", 7, 0, EDX, 23, true, { 0x62, 0xf5, 0x7c, 0x08, 0x58, 0xc0 } },
	{ "AMX-TILE", 7, 0, EDX, 24, true, { 0xc4, 0xe2, 0x78, 0x49, 0xc0 } },
	{ "AVX-VNNI", 7, 1, EAX, 4, true, { 0xc4, 0xe2, 0x79, 0x50, 0xc0 } },
	{ "AVX512-BF16", 7, 1, EAX, 5, true, { 0x62, 0xf2, 0x7e, 0x08, 0x52, 0xc0 } },
	{ "FMA4", 0x80000001, 0, ECX, 16, true, { 0xc4, 0xe3, 0x79, 0x68, 0xc0, 0x00 } },
	{ "CLZERO", 0x80000008, 0, EBX, 0, true, { 0x0f, 0x01, 0xfc } },
	{ "RTM", 7, 0, EBX, 11 },
	{ "SHA512", 7, 1, EAX, 0 },
	{ "SM3", 7, 1, EAX, 1 },
	{ "SM4", 7, 1, EAX, 2 },
	{ "RAO-INT", 7, 1, EAX, 3 },
	{ "CMPccXADD", 7, 1, EAX, 7 },
	{ "AMX-FP16", 7, 1, EAX, 21 },
	{ "AVX-IFMA", 7, 1, EAX, 23 },
	{ "AVX-VNNI-INT8", 7, 1, EDX, 4 },
	{ "AVX-NE-CONVERT", 7, 1, EDX, 5 },
	{ "AMX-COMPLEX", 7, 1, EDX, 8 },
	{ "AVX-VNNI-INT16", 7, 1, EDX, 10 },
	{ "AVX10", 7, 1, EDX, 19 },
	{ "APX", 7, 1, EDX, 21 },
	{ "AMX-FP8", 0x1e, 1, EAX, 4 },
	{ "the version of AVX10", 0x24, 0, EBX, 1 },
	{ "AVX512-BMM", 0x80000021, 0, EAX, 23 },
	{ "a future subleaf", 7, 3, EAX, 0 },
	{ "a future leaf", 0x30, 0, EAX, 0 },
};

TEST(a_cpu_with_everything_offers_only_what_can_be_decoded)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t i = 0; i < sizeof(features) / sizeof(*features); i++) {
		const struct feature *feature = &features[i];
		struct wire_cpuid seen = known_features(feature->leaf, feature->subleaf,
							(struct wire_cpuid){ ~0U, ~0U, ~0U, ~0U });
		uint32_t word =
			(uint32_t[]){ seen.eax, seen.ebx, seen.ecx, seen.edx }[feature->word];
		if ((word >> feature->bit & 1) != feature->is_offered)
			fail_msg("%s is %s", feature->name,
				 feature->is_offered ? "hidden" : "offered");
		ZydisDecodedInstruction instruction;
		if (feature->is_offered &&
		    ZydisDecoderDecodeInstruction(&decoder, NULL, feature->code,
						  sizeof(feature->code),
						  &instruction) != ZYAN_STATUS_SUCCESS)
			fail_msg("%s cannot be decoded", feature->name);
	}
}

TEST(zydis_is_found_without_pie)
{
	// Taking the address makes it that of a stub in this program.
	__typeof__(ZydisDecoderInit) *volatile stub = ZydisDecoderInit;
	assert_true((uintptr_t)stub < UINT32_MAX);
	char path[PATH_MAX];
	assert_null(translator_find_zydis(path));
	assert_true(strstr(path, "/libZydis.so") || strstr(path, "/libsear-zydis.so"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cpu_with_everything_offers_only_what_can_be_decoded),
		cmocka_unit_test(zydis_is_found_without_pie),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
	return puts("skipped: the translator is for x86-64") < 0;
}
#endif
