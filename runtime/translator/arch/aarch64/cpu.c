#include "translator/arch/aarch64/cpu.h"

#include <linux/prctl.h>

#include "translator/engine/arch.h"

// The bits of AT_HWCAP, and from 32 on those of AT_HWCAP2, as in the kernel's asm/hwcap.h.
// clang-format off
enum feature {
	FP, ASIMD, EVTSTRM, AES, PMULL, SHA1, SHA2, CRC32, ATOMICS, FPHP, ASIMDHP, CPUID, ASIMDRDM,
	JSCVT, FCMA, LRCPC, DCPOP, SHA3, SM3, SM4, ASIMDDP, SHA512, SVE, ASIMDFHM, DIT, USCAT, ILRCPC,
	FLAGM, SSBS, SB, PACA, PACG,
	DCPODP, SVE2, SVEAES, SVEPMULL, SVEBITPERM, SVESHA3, SVESM4, FLAGM2, FRINT, SVEI8MM, SVEF32MM,
	SVEF64MM, SVEBF16, I8MM, BF16, DGH, RNG, BTI, MTE, ECV, AFP, RPRES, MTE3, SME,
};
// clang-format on
enum { CMPBR = 33, HBC = 44 }; // bits of AT_HWCAP and AT_HWCAP2 that it is not told of

#define HAS(feature) (UINT64_C(1) << (feature))
// The program is told of no other. Tags, SME and the newer ones have state or instructions that the
// translator does not know.
#define KNOWN ((HAS(MTE3) - 1) & ~HAS(MTE))

#define ARMV8 (HAS(FP) | HAS(ASIMD))
#define ARMV8_2 (ARMV8 | HAS(CRC32) | HAS(ATOMICS) | HAS(ASIMDRDM) | HAS(DCPOP))
#define ARMV9                                                                                      \
	(ARMV8_2 | HAS(FPHP) | HAS(ASIMDHP) | HAS(JSCVT) | HAS(FCMA) | HAS(LRCPC) | HAS(ASIMDDP) | \
	 HAS(ILRCPC) | HAS(FLAGM) | HAS(SB) | HAS(SVE) | HAS(SVE2) | HAS(FLAGM2) | HAS(FRINT))

static uint64_t real_features, shown_features;
static struct capabilities real_capabilities;

// The first of a set of a level's features, as /proc/cpuinfo spells it.
static const char *name_of_feature(uint64_t set)
{
	// clang-format off
	static const char *const names[] = {
		[FP] = "fp", [ASIMD] = "asimd", [CRC32] = "crc32", [ATOMICS] = "atomics",
		[FPHP] = "fphp", [ASIMDHP] = "asimdhp", [ASIMDRDM] = "asimdrdm", [JSCVT] = "jscvt",
		[FCMA] = "fcma", [LRCPC] = "lrcpc", [DCPOP] = "dcpop", [ASIMDDP] = "asimddp",
		[SVE] = "sve", [ILRCPC] = "ilrcpc", [FLAGM] = "flagm", [SB] = "sb", [SVE2] = "sve2",
		[FLAGM2] = "flagm2", [FRINT] = "frint",
	};
	// clang-format on
	size_t bit = 0;
	while (!(set & HAS(bit)))
		bit++;
	return names[bit];
}

struct capabilities arch_start(struct capabilities real)
{
	static const char *const names[] = { "", WIRE_CPU_NAMES };
	static const uint64_t levels[] = { 0, ARMV8, ARMV8_2, ARMV9 };
	enum { SHORTEST_VECTOR = 16 };
	size_t level = shared->cpu % COUNT_OF(levels);
	real_features = (uint32_t)real.first | real.second << 32;
	real_capabilities = real;
	shown_features =
		levels[level] ?: real_features & KNOWN & ~(shared->hermetic ? HAS(RNG) : 0);
	if (shown_features & ~real_features) {
		shared->start_error = -1;
		refuse("this CPU lacks features of %s: the kernel reports no %s", names[level],
		       name_of_feature(shown_features & ~real_features));
	}
	if (levels[level] & HAS(SVE))
		system_call(SYS_prctl, PR_SVE_SET_VL, SHORTEST_VECTOR);
	return (struct capabilities){ (uint32_t)shown_features, shown_features >> 32 };
}

bool cpu_has_vectors(void)
{
	return real_features & HAS(SVE);
}

bool cpu_authenticates(void)
{
	return real_features & HAS(PACA);
}

bool cpu_has_hidden_streaming(void)
{
	return real_features & HAS(SME);
}

bool cpu_has_hidden_branches(void)
{
	return real_capabilities.first & HAS(CMPBR);
}

bool cpu_has_hinted_branches(void)
{
	return real_capabilities.second & HAS(HBC);
}

enum {
	MIDR = 0x4000,
	PFR0 = 0x4020,
	PFR1 = 0x4021,
	ZFR0 = 0x4024,
	LAST_PFR = 0x4027,
	ISAR0 = 0x4030,
	ISAR1 = 0x4031,
	ISAR2 = 0x4032,
	LAST_ISAR = 0x4037,
	CACHE_TYPE = 0x5801,
	ZEROING_SIZE = 0x5807,
	COUNT_FREQUENCY = 0x5f00,
};

// A field of four bits in a feature register has this value, if the feature is shown. A later row
// of the same field has a higher one.
static const struct field {
	uint16_t name;
	uint8_t shift, value, feature;
} fields[] = {
	// clang-format off
	{ PFR0, 0, 1, FP }, { PFR0, 4, 1, FP }, { PFR0, 16, 1, FPHP }, { PFR0, 20, 1, ASIMDHP },
	{ PFR0, 32, 1, SVE }, { PFR0, 48, 1, DIT }, { PFR1, 0, 1, BTI }, { PFR1, 4, 2, SSBS },
	{ ZFR0, 0, 1, SVE2 }, { ZFR0, 4, 1, SVEAES }, { ZFR0, 4, 2, SVEPMULL },
	{ ZFR0, 16, 1, SVEBITPERM }, { ZFR0, 20, 1, SVEBF16 }, { ZFR0, 32, 1, SVESHA3 },
	{ ZFR0, 40, 1, SVESM4 }, { ZFR0, 44, 1, SVEI8MM }, { ZFR0, 52, 1, SVEF32MM },
	{ ZFR0, 56, 1, SVEF64MM },
	{ ISAR0, 4, 1, AES }, { ISAR0, 4, 2, PMULL }, { ISAR0, 8, 1, SHA1 }, { ISAR0, 12, 1, SHA2 },
	{ ISAR0, 12, 2, SHA512 }, { ISAR0, 16, 1, CRC32 }, { ISAR0, 20, 2, ATOMICS },
	{ ISAR0, 28, 1, ASIMDRDM }, { ISAR0, 32, 1, SHA3 }, { ISAR0, 36, 1, SM3 },
	{ ISAR0, 40, 1, SM4 }, { ISAR0, 44, 1, ASIMDDP }, { ISAR0, 48, 1, ASIMDFHM },
	{ ISAR0, 52, 1, FLAGM }, { ISAR0, 52, 2, FLAGM2 }, { ISAR0, 60, 1, RNG },
	{ ISAR1, 0, 1, DCPOP }, { ISAR1, 0, 2, DCPODP }, { ISAR1, 8, 1, PACA },
	{ ISAR1, 12, 1, JSCVT }, { ISAR1, 16, 1, FCMA }, { ISAR1, 20, 1, LRCPC },
	{ ISAR1, 20, 2, ILRCPC }, { ISAR1, 28, 1, PACG }, { ISAR1, 32, 1, FRINT },
	{ ISAR1, 36, 1, SB }, { ISAR1, 44, 1, BF16 }, { ISAR1, 48, 1, DGH }, { ISAR1, 52, 1, I8MM },
	{ ISAR2, 4, 1, RPRES },
	// clang-format on
};

static uint64_t feature_register(uint32_t name)
{
	uint64_t value = 0;
	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
		if (field->name == name && (shown_features & HAS(field->feature)))
			value = (value & ~(UINT64_C(15) << field->shift)) | (uint64_t)field->value
										    << field->shift;
	return value;
}

// The whole run shares the answer, which keeps it the same on a CPU with two kinds of core.
static uint32_t first_core_model(void)
{
	struct wire_known_cpuid *known = &shared->cpuid[0][0][0];
	if (!known->is_known) {
		uint64_t model;
		__asm__ volatile("mrs %0, midr_el1" : "=r"(model));
		known->answer.eax = model;
		known->is_known = true;
	}
	return known->answer.eax;
}

bool cpu_fixes_register(uint32_t name, uint64_t *value)
{
	// A named level is no maker's core, has lines of 64 bytes, and may not zero them whole.
	enum { NO_MAKER = 0x000f0000, NO_ZEROING = 0x14 };
	const uint64_t usual_caches = 0x8444c004;
	bool is_named = shared->cpu != WIRE_CPU_NATIVE;
	bool can_ask = real_features & HAS(CPUID);
	if (name == MIDR && can_ask)
		*value = is_named ? NO_MAKER : first_core_model();
	else if (can_ask &&
		 ((name >= PFR0 && name <= LAST_PFR) || (name >= ISAR0 && name <= LAST_ISAR)))
		*value = feature_register(name);
	else if ((name == CACHE_TYPE || name == ZEROING_SIZE) && is_named)
		*value = name == CACHE_TYPE ? usual_caches : NO_ZEROING;
	else if (name == COUNT_FREQUENCY && shared->hermetic)
		*value = NS_PER_SECOND;
	else
		return false;
	return true;
}
