// The choice of events for cores that no emulator can be. Each machine is a made-up /proc and /sys,
// and the kernel's answers are made up too.
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/text.h"
#include "pmu/counter.h"
#include "pmu/sampling_group.h"
#include "pmu/topdown.h"
#include "unit.h"

#define X86(vendor, family, model)                                                               \
	"processor\t: 0\nvendor_id\t: " vendor "\ncpu family\t: " #family "\nmodel\t\t: " #model \
	"\nmodel name\t: 9000\n\n"
#define MIDR(cpu, implementer, part, revision)                    \
	"processor\t: " #cpu "\nCPU implementer\t: " #implementer \
	"\nCPU variant\t: 0x0\nCPU part\t: " #part "\nCPU revision\t: " #revision "\n\n"
#define ARM(cpu, part, revision) MIDR(cpu, 0x41, part, revision)
#define RISCV(vendor, architecture) \
	"processor\t: 0\nmvendorid\t: " #vendor "\nmarchid\t\t: " #architecture "\n\n"

enum { ANY_THREAD = 1 << 21 };

static char root[64];
static struct machine machine;

static struct fake_kernel {
	size_t counters;
	bool refuses_large_groups; // otherwise they open, and never run
	bool forbids_kernel_mode, refuses_to_sample, never_runs_raw;
	uint64_t only_interrupting; // a raw code, or 0 if all can
} kernel;

static void put(const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *path = string_format("%s/%s/%s", root, folder, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	AUTO(file_close) FILE *file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
}

// `files` holds lines of "NAME CONTENTS".
static void add_source(const char *source, const char *files)
{
	AUTO_FREE char *folder = string_format("sys/bus/event_source/devices/%s", source);
	AUTO_FREE char *copy =
		string_format("format/event config:0-7,32-35\nformat/umask config:8-15\n%s", files);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, " ");
		put(folder, name, line ?: "");
	}
}

static void boot(const char *cpuinfo)
{
	put("proc", "cpuinfo", cpuinfo);
	machine_release(&machine);
	machine_read(root, &machine);
}

static int set_up(__attribute__((unused)) void **state)
{
	machine = (struct machine){ 0 };
	kernel = (struct fake_kernel){ .counters = 8 };
	snprintf(root, sizeof(root), "/tmp/sear-pmu-XXXXXX");
	return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
	(void)info, (void)kind, (void)place;
	return remove(path);
}

static int tear_down(__attribute__((unused)) void **state)
{
	machine_release(&machine);
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct trial_result answer(const struct trial *trial)
{
	const struct event_code *leader = &trial->codes[0];
	bool samples_hardware = trial->period && leader->type != PERF_TYPE_SOFTWARE;
	if (kernel.forbids_kernel_mode && trial->modes != MODES_USER)
		return (struct trial_result){ EACCES };
	if (kernel.refuses_to_sample && samples_hardware)
		return (struct trial_result){ EOPNOTSUPP };
	size_t used = 0;
	bool has_raw = false;
	for (size_t i = 0; i < trial->count; i++) {
		used += trial->codes[i].type != PERF_TYPE_SOFTWARE;
		has_raw |= trial->codes[i].type == PERF_TYPE_RAW;
		if (kernel.forbids_kernel_mode && trial->codes[i].config[0] & ANY_THREAD)
			return (struct trial_result){ EACCES };
	}
	if (used > kernel.counters && kernel.refuses_large_groups)
		return (struct trial_result){ EINVAL };
	bool ran = used <= kernel.counters && !(has_raw && kernel.never_runs_raw);
	bool can_interrupt = !samples_hardware || !kernel.only_interrupting ||
			     leader->config[0] == kernel.only_interrupting;
	return (struct trial_result){ 0, ran, ran && can_interrupt, 2000000000 };
}

static void assert_code(const char *name, size_t pmu, uint32_t type, uint64_t config,
			const char *described)
{
	AUTO(event_choice_release) struct event_choice choice = { 0 };
	assert_true(event_choose(&machine, name, &choice));
	assert_true(choice.has_code[pmu]);
	assert_int_equal(choice.codes[pmu].type, type);
	assert_int_equal(choice.codes[pmu].config[0], config);
	assert_non_null(strstr(choice.description, described));
}

static void assert_group(const char *events, const char *names, enum cpu_modes modes,
			 uint64_t period, const char *note)
{
	AUTO(sampling_group_release) struct sampling_group group;
	assert_null(sampling_group_choose(
		&machine, &(struct sampling_request){ !events, events, 1000 }, answer, &group));
	AUTO_BUFFER struct buffer text = { 0 };
	array_for_each (event, &group.events)
		buffer_format(&text, "%s%s", text.count ? " " : "", event->name);
	assert_string_equal(buffer_text(&text), names);
	assert_int_equal(group.modes, modes);
	assert_int_equal(group.period, period);
	text.count = 0;
	array_for_each (said, &group.notes)
		buffer_add_text(&text, *said);
	assert_true(note ? strstr(buffer_text(&text), note) != NULL : !text.count);
}

#define MEMBERS "instructions llc_misses llc_references branch_misses branches page_faults"
enum { CYCLES_PERIOD = 2000001, TIMER_PERIOD = 1001300 };

TEST(an_x60_samples_on_user_mode_cycles)
{
	add_source("cpu", "type 4");
	boot(RISCV(0x710, 0x8000000058000001));
	kernel.only_interrupting = 0x22;
	assert_code("cache-references", 0, PERF_TYPE_RAW, 0xb8, "l2_access");
	assert_code("llc_misses", 0, PERF_TYPE_RAW, 0xb9, "l2_miss");
	assert_code("U_Mode_Cycle", 0, PERF_TYPE_RAW, 0x22, "user mode");
	assert_group(NULL, "u_mode_cycle cycles " MEMBERS, MODES_USER, CYCLES_PERIOD,
		     "Only user mode is sampled");
	assert_group("instructions", "u_mode_cycle instructions", MODES_USER, CYCLES_PERIOD,
		     "cannot interrupt");
	assert_group("page_faults", "page_faults", MODES_ALL, 17, NULL);
	kernel.never_runs_raw = true;
	assert_group(NULL, "cpu_clock cycles instructions branch_misses branches page_faults",
		     MODES_ALL, TIMER_PERIOD, "never runs it");
}

TEST(the_x60s_quirk_needs_both_of_its_ids)
{
	add_source("cpu", "type 4");
	static const char *const others[] = { RISCV(0x710, 0x8000000058000002),
					      RISCV(0x5b7, 0x8000000058000001), "" };
	for (size_t i = 0; i < COUNT_OF(others); i++) {
		boot(others[i]);
		assert_code("llc_misses", 0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES,
			    "Last-level");
		assert_group(NULL, "cycles " MEMBERS, MODES_ALL, CYCLES_PERIOD, NULL);
	}
}

TEST(counters_that_cannot_interrupt_get_a_timer)
{
	add_source("cpu", "type 4");
	boot(RISCV(0x489, 0x8000000000000007));
	assert_code("branches", 0, PERF_TYPE_RAW, 0x4000, "Conditional");
	assert_group(NULL, "cpu_clock cycles " MEMBERS, MODES_ALL, TIMER_PERIOD, "a timer takes");
	// An unknown core shows it by its answers: a refusal, or silence.
	boot(RISCV(1, 1));
	kernel.refuses_to_sample = true;
	assert_group("branches", "cpu_clock branches", MODES_ALL, TIMER_PERIOD, "a timer takes");
	kernel = (struct fake_kernel){ .counters = 8, .only_interrupting = 0x99 };
	assert_group(NULL, "cpu_clock cycles " MEMBERS, MODES_ALL, TIMER_PERIOD, "a timer takes");
}

TEST(a_group_takes_only_the_counters_that_are_free)
{
	add_source("cpu", "type 4");
	boot(X86("AuthenticAMD", 25, 1));
	kernel = (struct fake_kernel){ .counters = 5, .forbids_kernel_mode = true };
	assert_group(NULL,
		     "cycles instructions llc_misses llc_references branch_misses page_faults",
		     MODES_USER, CYCLES_PERIOD, "(branches): the CPU has no counter left");
}

// `counts` has one number for each counter, group after group.
static struct topdown_plan assert_slots(size_t pmu, const uint64_t *counts, size_t count,
					const double expected[SLOT_USE_COUNT])
{
	struct topdown_plan plan;
	assert_true(topdown_choose(&machine, &machine.pmus[pmu], &plan));
	assert_null(topdown_group(&machine, &machine.pmus[pmu], answer, &plan));
	assert_int_equal(plan.counter_count, count);
	double slots[SLOT_USE_COUNT] = { 0 };
	assert_true(topdown_add_slots(&plan, counts, slots));
	for (size_t use = 0; use < SLOT_USE_COUNT; use++)
		assert_float_equal(slots[use], expected[use], 0.01);
	return plan;
}

#define COUNTS(...) (uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((uint64_t[]){ __VA_ARGS__ }))
#define SLOTS(...) ((double[SLOT_USE_COUNT]){ __VA_ARGS__ })

TEST(amd_counts_l2_and_has_slots_from_zen_4_on)
{
	struct topdown_plan plan;
	add_source("cpu", "type 4");
	boot(X86("AuthenticAMD", 25, 1));
	assert_code("llc_misses", 0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "L2");
	assert_code("cpu/event=0x1a0,umask=0x1e/u", 0, PERF_TYPE_RAW, 0x100001ea0, "");
	assert_false(event_choose(&machine, "cpu/umask=0x100/", &(struct event_choice){ 0 }));
	assert_false(topdown_choose(&machine, &machine.pmus[0], &plan));
	boot(X86("AuthenticAMD", 25, 97));
	assert_slots(0, COUNTS(100, 250, 200, 100, 150), SLOTS(200, 50, 100, 150, 100));
	boot(X86("AuthenticAMD", 26, 2));
	assert_slots(0, COUNTS(100, 250, 200, 100, 150), SLOTS(200, 50, 100, 150, 300));
	assert_true(topdown_choose(&machine, &machine.pmus[0], &plan));
	assert_int_equal(plan.codes[4].config[0], 0x100001ea0);
	boot(X86("AuthenticAMD", 26, 80));
	assert_string_equal(machine.pmus[0].core->name, "AMD Zen 6");
	assert_slots(0, COUNTS(100, 250, 200, 100, 150), SLOTS(200, 50, 100, 150, 300));
	// The same numbers under another maker's name mean nothing.
	boot(X86("GenuineIntel", 25, 97));
	assert_code("llc_misses", 0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "Last-level");
}

TEST(skylake_has_slots_and_names_from_libpfm4)
{
	add_source(
		"cpu",
		"type 4\nevents/topdown-total-slots event=0x3c\nevents/topdown-total-slots.scale 4\n"
		"events/topdown-slots-issued event=0xe,umask=1\nevents/topdown-slots-retired event=0xc2,umask=2\n"
		"events/topdown-fetch-bubbles event=0x9c,umask=1\nevents/topdown-recovery-bubbles event=0xd,umask=1\n"
		"events/topdown-recovery-bubbles.scale 4");
	boot(X86("GenuineIntel", 6, 94));
	assert_slots(0, COUNTS(100, 220, 200, 60, 5), SLOTS(200, 40, 60, 100));
#ifdef __x86_64__
	setenv("LIBPFM_FORCE_PMU", "skl", true);
	assert_code("idq_uops_not_delivered:core", 0, PERF_TYPE_RAW, 0x19c, "uops");
#endif
}

// The figures follow from CORE_CLKS in Intel's top-down metrics.
TEST(a_hyper_thread_gets_its_own_share_of_the_slots)
{
	add_source(
		"cpu",
		"type 4\nformat/any config:21\nformat/cmask config:24-31\n"
		"events/topdown-total-slots event=0x3c,umask=0x0,any=1\nevents/topdown-total-slots.scale 2\n"
		"events/topdown-slots-issued event=0xe,umask=0x1\nevents/topdown-slots-retired event=0xc2,umask=0x2\n"
		"events/topdown-fetch-bubbles event=0x9c,umask=0x1\n"
		"events/topdown-recovery-bubbles event=0xd,umask=0x1,cmask=1,any=1\nevents/topdown-recovery-bubbles.scale 2");
	boot(X86("GenuineIntel", 6, 85));
	// An ordinary user, with four counters and the one for cycles. Alone, a thread has all 400
	// slots.
	kernel = (struct fake_kernel){ .counters = 5, .forbids_kernel_mode = true };
	struct topdown_plan plan = assert_slots(0, COUNTS(100, 220, 200, 5, 60, 100, 8, 8),
						SLOTS(200, 40, 60, 100, 0));
	static const uint64_t configs[] = { 0x3c, 0x10e, 0x2c2, 0x100010d, 0x19c, 0x23c, 0x13c };
	for (size_t i = 0; i < COUNT_OF(configs); i++)
		assert_int_equal(plan.codes[i].config[0], configs[i]);
	assert_true(plan.has_sibling && plan.modes == MODES_USER);
	// Alone for a quarter of the time: 400 * (1 + 1/4) / 2 = 250 slots.
	assert_slots(0, COUNTS(100, 120, 100, 5, 60, 100, 2, 8), SLOTS(100, 40, 60, 50, 150));
	// The watchdog holds a counter, and the second group runs for half as long as the first.
	kernel.counters = 4;
	plan = assert_slots(0, COUNTS(100, 120, 100, 5, 50, 30, 1, 4), SLOTS(100, 40, 60, 50, 150));
	assert_false(topdown_add_slots(&plan, (uint64_t[8]){ 100, 120, 100, 5 }, SLOTS(0)));

	AUTO(event_choice_release) struct event_choice of_both = { 0 };
	assert_true(event_choose(&machine, "topdown-total-slots", &of_both));
	// A kernel that forbids all counting has its own advice.
	if (perf_event_setting("paranoid", 0) <= 2)
		assert_non_null(strstr(counter_obstacle(&machine, &of_both, MODES_USER, EACCES),
				       "paranoid=0"));
}

TEST(a_hybrid_opens_each_event_on_both_kinds_of_core)
{
	add_source(
		"cpu_core",
		"type 4\ncpus 0-3\nevents/slots umask=4\nevents/topdown-retiring umask=0x80\nevents/topdown-bad-spec umask=0x81\n"
		"events/topdown-fe-bound umask=0x82\nevents/topdown-be-bound umask=0x83");
	add_source(
		"cpu_atom",
		"type 10\ncpus 4-7,9\nevents/topdown-retiring event=0xc2\nevents/topdown-bad-spec event=0x73\n"
		"events/topdown-fe-bound event=0x71\nevents/topdown-be-bound event=0x74");
	add_source("uncore", "type 11\ncpumask 0");
	boot(X86("GenuineIntel", 6, 151));
	assert_int_equal(machine.pmu_count, 2);
	size_t atom = machine_pmu_of_cpu(&machine, 9);
	size_t big = machine_pmu_of_cpu(&machine, 3);
	assert_code("instructions", atom, PERF_TYPE_HARDWARE, 0xa00000001, "");
	assert_code("instructions", big, PERF_TYPE_HARDWARE, 0x400000001, "");
	assert_code("Topdown_Retiring", atom, 10, 0xc2, "");
	assert_code("Topdown_Retiring", big, 4, 0x8000, "");
	assert_slots(big, COUNTS(10, 1, 2, 3, 4), SLOTS(1, 2, 3, 4));
	assert_slots(atom, COUNTS(1, 2, 3, 4), SLOTS(1, 2, 3, 4));
	assert_group(NULL, "cycles " MEMBERS, MODES_ALL, CYCLES_PERIOD, NULL);
	AUTO(sampling_group_release) struct sampling_group group;
	AUTO(error_drop)
	struct error *err = sampling_group_choose(
		&machine, &(struct sampling_request){ false, "slots", 1000 }, answer, &group);
	assert_non_null(err);
}

TEST(time_on_another_kind_of_core_is_no_multiplexing)
{
	struct reading sum = { 0 };
	reading_add_core(&sum, (struct reading){ 700, 100, 70 });
	reading_add_core(&sum, (struct reading){ 90, 100, 30 });
	assert_memory_equal(&sum, (&(struct reading){ 790, 100, 100 }), sizeof(sum));
	sum = (struct reading){ 0 };
	reading_add_core(&sum, (struct reading){ 350, 100, 35 });
	reading_add_core(&sum, (struct reading){ 45, 100, 15 });
	assert_memory_equal(&sum, (&(struct reading){ 395, 100, 50 }), sizeof(sum));
}

TEST(big_and_little_count_the_same_cache)
{
#define ON_BOTH                                                                                        \
	"events/cpu_cycles event=0x11\nevents/l2d_cache_refill event=0x17\nevents/l1d_cache event=4\n" \
	"events/l1d_cache_refill event=3\nevents/l1i_cache_refill event=1\nevents/l1d_tlb_refill event=5\nevents/l1i_tlb_refill event=2"
	add_source("armv8_cortex_a55", "type 8\ncpus 0\n" ON_BOTH);
	add_source(
		"armv8_cortex_a76",
		"type 9\ncpus 1\nevents/ll_cache_miss_rd event=0x37\nevents/stall_backend event=0x24\n" ON_BOTH);
	boot(ARM(0, 0xd05, 0) ARM(1, 0xd0b, 0));
	assert_int_equal(machine.pmus[1].id.model, 0xd0b);
	// None is a generic event, which Linux before 6.6 would refuse here.
	for (size_t pmu = 0; pmu < 2; pmu++) {
		assert_code("cycles", pmu, 8 + pmu, 0x11, "");
		assert_code("llc_misses", pmu, 8 + pmu, 0x17, "L2");
		assert_code("l1_dcache_loads", pmu, 8 + pmu, 4, "writes");
		assert_code("l1_dcache_load_misses", pmu, 8 + pmu, 3, "writes");
		assert_code("l1_icache_load_misses", pmu, 8 + pmu, 1, "");
		assert_code("dtlb_load_misses", pmu, 8 + pmu, 5, "");
		assert_code("itlb_load_misses", pmu, 8 + pmu, 2, "");
	}
	assert_code("stalled_cycles_backend", 1, 9, 0x24, "");
	AUTO(event_choice_release) struct event_choice stalls = { 0 };
	assert_true(event_choose(&machine, "stalled_cycles_backend", &stalls));
	assert_null(event_code_on(&stalls, 0));
}

static bool excludes_guests(const char *name, size_t pmu)
{
	AUTO(event_choice_release) struct event_choice choice = { 0 };
	assert_true(event_choose(&machine, name, &choice));
	struct perf_event_attr attributes = { 0 };
	set_event(&attributes, event_code_on(&choice, pmu), MODES_USER);
	return attributes.exclude_guest;
}

TEST(apples_cores_leave_out_guests)
{
	add_source("apple_firestorm_pmu",
		   "type 8\ncpus 1\nevents/cycles event=0x02\nevents/instructions event=0x8c");
	add_source("apple_icestorm_pmu",
		   "type 9\ncpus 0\nevents/cycles event=0x02\nevents/instructions event=0x8c");
	boot(MIDR(0, 0x61, 0x022, 1) MIDR(1, 0x61, 0x023, 1));
	for (size_t pmu = 0; pmu < 2; pmu++) {
		assert_code("cycles", pmu, 8 + pmu, 0x02, "");
		assert_code("instructions", pmu, 8 + pmu, 0x8c, "");
		assert_true(excludes_guests("cycles", pmu) && excludes_guests("r8d", pmu) &&
			    excludes_guests("branches", pmu));
	}
	boot(ARM(0, 0xd05, 0) ARM(1, 0xd0b, 0));
	assert_false(excludes_guests("cycles", 0));
}

static void add_neoverse_source(const char *slots)
{
	add_source(
		"armv8_pmuv3_0",
		"type 8\ncpus 0\nevents/cpu_cycles event=0x11\nevents/op_spec event=0x3b\nevents/op_retired event=0x3a\n"
		"events/stall_slot event=0x3f\nevents/stall_slot_frontend event=0x3e\nevents/stall_slot_backend event=0x3d\nevents/br_mis_pred event=0x10");
	put("sys/bus/event_source/devices/armv8_pmuv3_0", "caps/slots", slots);
}

// The figures follow from Arm's formulas, as perf has them in each core's metrics.json.
TEST(neoverse_slots_get_their_corrections)
{
	add_neoverse_source("0x00000000");
	// V1: 4 * 2 / 100 of 800 slots move from the frontend.
	boot(ARM(0, 0xd40, 1));
	assert_slots(0, COUNTS(100, 400, 300, 400, 100, 300, 2), SLOTS(300, 164, 36, 300));
	boot(ARM(0, 0xd49, 3));
	assert_slots(0, COUNTS(100, 200, 150, 300, 100, 200, 2), SLOTS(150, 90, 90, 170));
	static const char *const early[] = { ARM(0, 0xd49, 0), MIDR(0, 0x6d, 0xd49, 0) };
	for (size_t i = 0; i < COUNT_OF(early); i++) {
		boot(early[i]);
		assert_slots(0, COUNTS(100, 200, 150, 400, 200, 200, 2), SLOTS(150, 90, 90, 170));
	}
	// V3 and N3: 7 / 100 of 1,000 and of 500 slots.
	boot(ARM(0, 0xd84, 0));
	struct topdown_plan plan =
		assert_slots(0, COUNTS(100, 400, 300, 600, 200, 400, 7), SLOTS(300, 170, 130, 400));
	assert_int_equal(plan.codes[6].config[0], 0x8162);
	boot(ARM(0, 0xd8e, 0));
	assert_slots(0, COUNTS(100, 200, 150, 300, 100, 200, 7), SLOTS(150, 85, 65, 200));
	// Any other core needs the kernel to tell its slots.
	boot(ARM(0, 0xd47, 1));
	assert_false(topdown_choose(&machine, &machine.pmus[0], &plan));
	add_neoverse_source("0x00000005");
	assert_slots(0, COUNTS(100, 200, 150, 300, 100, 200), SLOTS(150, 50, 100, 200));
}

TEST(a_formula_takes_turns_on_few_counters)
{
	add_neoverse_source("0x00000000");
	boot(ARM(0, 0xd40, 1));
	kernel = (struct fake_kernel){ .counters = 3,
				       .refuses_large_groups = true,
				       .forbids_kernel_mode = true };
	assert_slots(0, COUNTS(100, 400, 300, 200, 800, 200, 50, 150, 1), SLOTS(300, 164, 36, 300));
	kernel.counters = 2;
	assert_slots(0, COUNTS(100, 400, 100, 300, 100, 400, 100, 100, 100, 300, 100, 2),
		     SLOTS(300, 164, 36, 300));
	kernel.counters = 1;
	for (int refuses = 0; refuses < 2; refuses++) {
		kernel.refuses_large_groups = refuses;
		struct topdown_plan plan;
		assert_true(topdown_choose(&machine, &machine.pmus[0], &plan));
		assert_non_null(strstr(topdown_group(&machine, &machine.pmus[0], answer, &plan),
				       "free counters"));
	}
}

TEST(only_risc_v_needs_root_for_an_invalid_event)
{
	add_source("cpu", "type 4");
	struct event_choice event = { .is_of_cores = true };
	boot(RISCV(1, 1));
	assert_non_null(strstr(counter_obstacle(&machine, &event, MODES_USER, EINVAL), "root"));
	boot(X86("AuthenticAMD", 25, 1));
	assert_non_null(
		strstr(counter_obstacle(&machine, &event, MODES_USER, EINVAL), "no such event"));
}

int main(void)
{
#define ON_A_MACHINE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		// First, since libpfm4 looks at the CPU only once.
		ON_A_MACHINE(skylake_has_slots_and_names_from_libpfm4),
		ON_A_MACHINE(an_x60_samples_on_user_mode_cycles),
		ON_A_MACHINE(the_x60s_quirk_needs_both_of_its_ids),
		ON_A_MACHINE(counters_that_cannot_interrupt_get_a_timer),
		ON_A_MACHINE(a_group_takes_only_the_counters_that_are_free),
		ON_A_MACHINE(amd_counts_l2_and_has_slots_from_zen_4_on),
		ON_A_MACHINE(a_hybrid_opens_each_event_on_both_kinds_of_core),
		cmocka_unit_test(time_on_another_kind_of_core_is_no_multiplexing),
		ON_A_MACHINE(big_and_little_count_the_same_cache),
		ON_A_MACHINE(apples_cores_leave_out_guests),
		ON_A_MACHINE(a_hyper_thread_gets_its_own_share_of_the_slots),
		ON_A_MACHINE(neoverse_slots_get_their_corrections),
		ON_A_MACHINE(a_formula_takes_turns_on_few_counters),
		ON_A_MACHINE(only_risc_v_needs_root_for_an_invalid_event),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
