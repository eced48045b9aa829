#include "translator/arch/x86_64/cpu.h"

#include <asm/hwcap2.h>
#include <cpuid.h>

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
	[WIRE_CPU_V2] = { "x86-64-v2", 0x106a5, V2, 0, bit_LAHF_LM, 0x03 },
	[WIRE_CPU_V3] = { "x86-64-v3", 0x306c3, V3, MORE_V3, bit_LAHF_LM | bit_LZCNT, 0x07 },
	[WIRE_CPU_V4] = { "x86-64-v4", 0x50654, V3, MORE_V4, bit_LAHF_LM | bit_LZCNT, 0xe7 },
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

void arch_start(uint64_t more_capabilities)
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
	zydis_load(more_capabilities & HWCAP2_FSGSBASE);
}

// Hides which core the thread runs on, and what the translator cannot run.
static struct wire_cpuid native_answer(uint32_t leaf, uint32_t subleaf)
{
	enum { AVX10 = 1 << 19, APX = 1 << 21, SHADOW_STACK = 1 << 7 };
	struct wire_cpuid answer = ask_cpu(leaf, subleaf);
	if (leaf == FEATURES) {
		answer.ebx &= 0x00ffffff;
		answer.ecx &= shared->hermetic ? ~bit_RDRND : ~0;
	} else if (leaf == MORE_FEATURES && subleaf == 0) {
		answer.ebx &= ~(bit_RTM | bit_HLE | (shared->hermetic ? bit_RDSEED : 0));
		answer.ecx &= ~SHADOW_STACK;
	} else if (leaf == MORE_FEATURES && subleaf == 1) {
		answer.edx &= ~(AVX10 | APX);
	} else if (leaf == TOPOLOGY || leaf == NEW_TOPOLOGY) {
		answer.edx = 0;
	} else if (leaf == EXTENDED + AMD_TOPOLOGY) {
		answer = (struct wire_cpuid){ .ebx = answer.ebx & 0xff00 };
	}
	return answer;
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

// The size is that with AVX-512 for all, since XSAVE writes what the real CPU has.
static struct wire_cpuid named_saved_state(const struct profile *profile, uint32_t index)
{
	static const struct wire_cpuid parts[] = {
		[2] = { 256, 576 }, [5] = { 64, 1088 }, [6] = { 512, 1152 }, [7] = { 1024, 1664 }
	};
	if (index == 0)
		return (struct wire_cpuid){ profile->saved_state, VECTOR_STATE_SIZE,
					    VECTOR_STATE_SIZE };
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
		return subleaf < 2 ? (struct wire_cpuid){ 0, 1, (subleaf + 1) << 8 | subleaf }
				   : (struct wire_cpuid){ .ecx = subleaf };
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

uint64_t abi_capabilities(void)
{
	return answer_for(FEATURES, 0).edx;
}
