#include "translator/arch/x86_64/cpu.h"

#include <asm/hwcap2.h>
#include <cpuid.h>

#include "translator/arch/x86_64/known_features.h"
#include "translator/arch/x86_64/vectors.h"
#include "translator/arch/x86_64/zydis.h"
#include "translator/engine/arch.h"
#include "translator/linux/abi.h"
#include "translator/linux/hermetic.h"

#define EXTENDED 0x80000000U

enum {
	FEATURES = 1,
	CACHES = 4,
	MORE_FEATURES = 7,
	TOPOLOGY = 0xb,
	SAVED_STATE = 0xd,
	ADDRESS_TRANSLATION = 0x18,
	NEW_TOPOLOGY = 0x1f
};
enum { AMD_CACHES = 0x1d, AMD_TOPOLOGY = 0x1e };

// The levels of the x86-64 psABI, and nothing beyond them.
enum {
	BASELINE = 0x078bfbff,
	V2 = bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT,
	V3 = V2 | bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C,
	MORE_V3 = bit_BMI | bit_AVX2 | bit_BMI2,
	LONG_MODE = 0x28100800,
};
#define MORE_V4                                                               \
	(MORE_V3 | bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | \
	 (uint32_t)bit_AVX512VL)

static const struct profile {
	const char *name;
	uint32_t model, features, more_features, extended_features, saved_state;
} profiles[] = {
	[WIRE_CPU_OLD] = { "x86-64-v2", 0x106a5, V2, 0, bit_LAHF_LM, 0x03 },
	[WIRE_CPU_USUAL] = { "x86-64-v3", 0x306c3, V3, MORE_V3, bit_LAHF_LM | bit_LZCNT, 0x07 },
	[WIRE_CPU_NEW] = { "x86-64-v4", 0x50654, V3, MORE_V4, bit_LAHF_LM | bit_LZCNT, 0xe7 },
};

// In a virtual machine, asking costs microseconds, so the whole run shares the answers. That also
// keeps them the same on a CPU with two kinds of core.
static struct wire_cpuid ask_cpu(uint32_t leaf, uint32_t subleaf)
{
	uint32_t number = leaf & ~EXTENDED;
	bool has_subleaves =
		leaf & EXTENDED ? number >= AMD_CACHES : leaf == CACHES || leaf >= MORE_FEATURES;
	subleaf = has_subleaves ? subleaf : 0;
	struct wire_cpuid answer;
	if (number >= WIRE_CPUID_LEAVES || subleaf >= WIRE_CPUID_SUBLEAVES) {
		__cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
		return answer;
	}
	struct wire_known_cpuid *known = &shared->cpuid[leaf >= EXTENDED][number][subleaf];
	if (known->is_known)
		return known->answer;
	__cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
	known->answer = answer;
	known->is_known = true;
	return answer;
}

static struct wire_cpuid one_core(uint32_t level)
{
	return level < 2 ? (struct wire_cpuid){ 0, 1, (level + 1) << 8 | level }
			 : (struct wire_cpuid){ .ecx = level };
}

// Hides the other cores, the threads that share a cache, and the instructions that give random
// numbers or the number of the core.
static struct wire_cpuid hermetic_answer(uint32_t leaf, uint32_t subleaf, struct wire_cpuid answer)
{
	enum { MANY_THREADS = 1 << 28, HYBRID = 1 << 15, SHARERS = 0xfff << 14 };
	switch (leaf) {
	case FEATURES:
		return (struct wire_cpuid){ answer.eax, (answer.ebx & 0xffff) | 1 << 16,
					    answer.ecx & ~bit_RDRND, answer.edx & ~MANY_THREADS };
	case CACHES:
	case EXTENDED + AMD_CACHES:
		answer.eax &= 0x3fff;
		return answer;
	case MORE_FEATURES:
		if (subleaf == 0)
			return (struct wire_cpuid){ answer.eax, answer.ebx & ~bit_RDSEED,
						    answer.ecx & ~bit_RDPID, answer.edx & ~HYBRID };
		return answer;
	case TOPOLOGY:
	case NEW_TOPOLOGY:
		return one_core(subleaf);
	case ADDRESS_TRANSLATION:
		answer.edx &= ~SHARERS;
		return answer;
	case EXTENDED + 8:
		answer.ecx &= ~0xffff;
		return answer;
	case EXTENDED + AMD_TOPOLOGY:
		return (struct wire_cpuid){ 0 };
	default:
		return answer;
	}
}

// Hides which core the thread runs on, and what the translator cannot run.
static struct wire_cpuid native_answer(uint32_t leaf, uint32_t subleaf)
{
	struct wire_cpuid answer = known_features(leaf, subleaf, ask_cpu(leaf, subleaf));
	if (leaf == FEATURES)
		answer.ebx &= 0x00ffffff;
	else if (leaf == TOPOLOGY || leaf == NEW_TOPOLOGY)
		answer.edx = 0;
	else if (leaf == EXTENDED + AMD_TOPOLOGY)
		answer = (struct wire_cpuid){ .ebx = answer.ebx & 0xff00 };
	return shared->hermetic ? hermetic_answer(leaf, subleaf, answer) : answer;
}

// 32 KB each for data and code, 256 KB and 8 MB.
static struct wire_cpuid named_cache(uint32_t index)
{
	static const struct wire_cpuid caches[] = { { 0x121, 0x01c0003f, 63 },
						    { 0x122, 0x01c0003f, 63 },
						    { 0x143, 0x01c0003f, 511 },
						    { 0x163, 0x03c0003f, 8191, 6 } };
	return index < COUNT_OF(caches) ? caches[index] : (struct wire_cpuid){ 0 };
}

// XSAVE writes what the real CPU has. So the size is that with AVX-512, which is then the same on
// most machines, or the real one where that is larger, as with AMX.
static struct wire_cpuid named_saved_state(const struct profile *profile, uint32_t index)
{
	static const struct wire_cpuid parts[] = {
		[2] = { 256, 576 }, [5] = { 64, 1088 }, [6] = { 512, 1152 }, [7] = { 1024, 1664 }
	};
	uint32_t size = MAX(ask_cpu(SAVED_STATE, 0).ebx, VECTOR_STATE_SIZE);
	if (index == 0)
		return (struct wire_cpuid){ profile->saved_state, size, size };
	return index < COUNT_OF(parts) && (profile->saved_state >> index & 1)
		       ? parts[index]
		       : (struct wire_cpuid){ 0 };
}

static struct wire_cpuid named_answer(const struct profile *profile, uint32_t leaf,
				      uint32_t subleaf)
{
	enum { SEE_CACHES_LEAF = 0xff01, ONE_CORE_WITH_64_BYTE_LINES = 0x10800 };
	struct wire_cpuid brand[3] = { 0 };
	switch (leaf) {
	case 0:
		return (struct wire_cpuid){ SAVED_STATE, signature_INTEL_ebx, signature_INTEL_ecx,
					    signature_INTEL_edx };
	case FEATURES:
		return (struct wire_cpuid){ profile->model, ONE_CORE_WITH_64_BYTE_LINES,
					    profile->features, BASELINE };
	case 2:
		return (struct wire_cpuid){ SEE_CACHES_LEAF };
	case CACHES:
		return named_cache(subleaf);
	case MORE_FEATURES:
		return (struct wire_cpuid){ .ebx = subleaf ? 0 : profile->more_features };
	case TOPOLOGY:
		return one_core(subleaf);
	case SAVED_STATE:
		return named_saved_state(profile, subleaf);
	case EXTENDED:
		return (struct wire_cpuid){ EXTENDED + 8 };
	case EXTENDED + 1:
		return (struct wire_cpuid){ .ecx = profile->extended_features, .edx = LONG_MODE };
	case EXTENDED + 2 ... EXTENDED + 4:
		text_format((char *)brand, sizeof(brand), "sear %s", profile->name);
		return brand[leaf - (EXTENDED + 2)];
	case EXTENDED + 6:
		return (struct wire_cpuid){ .ecx = 0x01006040 };
	case EXTENDED + 8:
		return (struct wire_cpuid){ 0x3027 };
	default:
		return (struct wire_cpuid){ 0 };
	}
}

static struct wire_cpuid answer_for(uint32_t leaf, uint32_t subleaf)
{
	const struct profile *profile = &profiles[shared->cpu % COUNT_OF(profiles)];
	return profile->name ? named_answer(profile, leaf, subleaf) : native_answer(leaf, subleaf);
}

static void identify(uint64_t registers[REGISTER_COUNT])
{
	struct wire_cpuid answer = answer_for(registers[RAX], registers[RCX]);
	registers[RAX] = answer.eax;
	registers[RBX] = answer.ebx;
	registers[RCX] = answer.ecx;
	registers[RDX] = answer.edx;
}

void arch_emulate(struct thread *thread, uint8_t kind)
{
	uint64_t *registers = thread->registers;
	if (kind == CPUID) {
		identify(registers);
		return;
	}
	uint64_t value = kind == XGETBV ? profiles[shared->cpu % COUNT_OF(profiles)].saved_state
					: hermetic_time_stamp(thread);
	registers[RAX] = (uint32_t)value;
	registers[RDX] = value >> 32;
	if (kind == RDTSCP)
		registers[RCX] = 0; // the core
}

const char *arch_obstacle(uint8_t kind)
{
	switch (kind) {
	case USES_GS:
		return USES_GS_REASON;
	case FAR_BRANCH:
		return "it makes a far jump, call or return";
	case SYSTEM_CALL_32:
		return "it makes a 32-bit system call";
	default:
		return NULL;
	}
}

struct capabilities arch_start(struct capabilities real)
{
	const struct profile *profile = &profiles[shared->cpu % COUNT_OF(profiles)];
	if (!(ask_cpu(FEATURES, 0).ecx & bit_OSXSAVE))
		refuse("the translator needs a CPU with XSAVE");
	if (profile->name && ((profile->features & ~ask_cpu(FEATURES, 0).ecx) ||
			      (profile->more_features & ~ask_cpu(MORE_FEATURES, 0).ebx) ||
			      (profile->saved_state & ~enabled_features()))) {
		shared->start_error = -1;
		refuse("this CPU lacks features of %s", profile->name);
	}
	zydis_load(real.second & HWCAP2_FSGSBASE);
	return (struct capabilities){ answer_for(FEATURES, 0).edx,
				      profile->name ? 0 : real.second };
}
