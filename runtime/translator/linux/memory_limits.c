#include "translator/linux/memory_limits.h"

#include <linux/capability.h>
#include <sys/mman.h>

#include "translator/base/vm_areas.h"
#include "translator/linux/abi.h"

enum { ALL, DATA };
static const int resources[MEMORY_LIMIT_COUNT] = { RLIMIT_AS, RLIMIT_DATA };

static struct rlimit process_limits[MEMORY_LIMIT_COUNT];

static const struct rlimit *limits_of(const struct thread *thread)
{
	return thread && thread->has_own_limits ? thread->own_limits : process_limits;
}

static struct rlimit kernel_limit(int kind)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	system_call(SYS_prlimit64, 0, resources[kind], NULL, &limit);
	return limit;
}

// As far as the hard limit lets it.
static void set_soft_limit(int kind, uint64_t size)
{
	struct rlimit limit = kernel_limit(kind);
	limit.rlim_cur = MIN(size, limit.rlim_max);
	system_call(SYS_prlimit64, 0, resources[kind], &limit, NULL);
}

void memory_limits_start(void)
{
	for (int kind = 0; kind < MEMORY_LIMIT_COUNT; kind++) {
		process_limits[kind] = kernel_limit(kind);
		if (process_limits[kind].rlim_cur != process_limits[kind].rlim_max)
			set_soft_limit(kind, RLIM_INFINITY);
	}
}

void memory_limits_inherit(const struct thread *predecessor)
{
	memcpy(process_limits, predecessor->own_limits, sizeof(process_limits));
}

static bool may_raise_hard_limits(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	system_call(SYS_capget, &header, sets);
	return sets[0].effective & CAP_TO_MASK(CAP_SYS_RESOURCE);
}

static long change(int kind, struct rlimit *limit, struct rlimit wanted)
{
	if (wanted.rlim_cur > wanted.rlim_max)
		return -EINVAL;
	if (wanted.rlim_max > limit->rlim_max && !may_raise_hard_limits())
		return -EPERM;
	struct rlimit raised = { wanted.rlim_max, wanted.rlim_max };
	long result = wanted.rlim_max > kernel_limit(kind).rlim_max
			      ? system_call(SYS_prlimit64, 0, resources[kind], &raised, NULL)
			      : 0;
	if (!failed(result))
		*limit = wanted;
	return result;
}

// The other process may be translated too, and would not survive the limit.
static long call_for_other_process(const uint64_t arguments[6])
{
	struct rlimit wanted = { RLIM_INFINITY };
	if (arguments[2] && !program_read(&wanted, arguments[2], sizeof(wanted)))
		return -EFAULT;
	if (wanted.rlim_cur != RLIM_INFINITY)
		remark("%s set a limit on the memory of another process, which was not enforced.",
		       program_path);
	return program_call(SYS_prlimit64,
			    (uint64_t[6]){ arguments[0], arguments[1], 0, arguments[3] });
}

long memory_limits_call(struct thread *thread, long number, const uint64_t arguments[6])
{
	bool is_general = number == SYS_prlimit64;
	int pid = is_general ? (int)arguments[0] : 0;
	int resource = (int)arguments[is_general];
	uint64_t new_at = number == SYS_getrlimit ? 0 : arguments[is_general + 1];
	uint64_t old_at = is_general ? arguments[3] : number == SYS_getrlimit ? arguments[1] : 0;
	if ((resource != RLIMIT_AS && resource != RLIMIT_DATA) || (!new_at && !old_at))
		return program_call(number, arguments);
	if (pid && pid != thread->wire.pid && pid != thread->wire.tid)
		return call_for_other_process(arguments);
	struct rlimit wanted;
	if (new_at && !program_read(&wanted, new_at, sizeof(wanted)))
		return -EFAULT;
	int kind = resource == RLIMIT_AS ? ALL : DATA;
	translator_lock();
	struct rlimit *limit =
		&(thread->has_own_limits ? thread->own_limits : process_limits)[kind];
	struct rlimit old = *limit;
	long result = new_at ? change(kind, limit, wanted) : 0;
	translator_unlock();
	return !failed(result) && old_at && !program_write(old_at, &old, sizeof(old)) ? -EFAULT
										      : result;
}

bool memory_limits_allow(uint64_t start, uint64_t end, uint64_t size, bool is_data)
{
	const struct rlimit *limits = limits_of(current_thread());
	uint64_t data_limit = is_data ? limits[DATA].rlim_cur : RLIM_INFINITY;
	if (limits[ALL].rlim_cur == RLIM_INFINITY && data_limit == RLIM_INFINITY)
		return true;
	uint64_t all = size;
	uint64_t data = size;
	for (struct vm_area *area = vm_area_from(0); area; area = vm_area_next(area)) {
		if (area->is_reserved)
			continue;
		uint64_t first = vm_area_mapped_start(area);
		uint64_t replaced = MAX(MIN(area->end, end), MAX(first, start)) - MAX(first, start);
		all += area->end - first - replaced;
		if (vm_area_is_data(area))
			data += area->end - first - replaced;
	}
	return all <= limits[ALL].rlim_cur && data <= data_limit;
}

void memory_limits_explain_refusal(uint64_t size)
{
	if (kernel_limit(ALL).rlim_cur == RLIM_INFINITY)
		return;
	// Nothing but the limit is a reason to refuse this.
	long probe = system_call(SYS_mmap, NULL, size, PROT_NONE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	if (failed(probe))
		report_gap(
			"%s was refused memory within its limit, which it shares with the translator. Raise ulimit -v, or set only the soft limit, with ulimit -Sv",
			program_path);
	else
		system_call(SYS_munmap, probe, size);
}

void memory_limits_copy(const struct thread *from, struct thread *to)
{
	memmove(to->own_limits, limits_of(from), sizeof(to->own_limits));
	to->has_own_limits |= from != to;
}

void memory_limits_hand_over(const struct thread *thread, bool to_kernel)
{
	for (int kind = 0; kind < MEMORY_LIMIT_COUNT; kind++)
		set_soft_limit(kind, to_kernel ? limits_of(thread)[kind].rlim_cur : RLIM_INFINITY);
}
