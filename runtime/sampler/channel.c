#include "channel.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { WAIT_MS = 10, PATIENCE_MS = 1000 };

struct sampler_control *control;
static bool is_closed = true;
static int32_t own_pid;
static bool has_own_namespace; // so that sear knows its threads by other ids

// /proc gives the ids of the namespace that it was mounted in.
static bool read_ids(int32_t *pid, int32_t *tid)
{
	char link[64] = { 0 };
	long size = system_call(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", link, sizeof(link));
	*pid = *tid = 0;
	// It reads PID/task/TID.
	int32_t *id = pid;
	for (long i = 0; i < size; i++) {
		if (link[i] >= '0' && link[i] <= '9')
			*id = *id * 10 + link[i] - '0';
		else
			id = tid;
	}
	return *tid;
}

static bool identify_process(void)
{
	struct stat proc = { 0 };
	int32_t pid;
	int32_t tid;
	if (system_call(SYS_newfstatat, AT_FDCWD, "/proc/self", &proc, 0) != 0 ||
	    proc.st_dev != control->proc_device || !read_ids(&pid, &tid))
		return false;
	has_own_namespace = pid != own_pid;
	return true;
}

bool channel_open(const char *path)
{
	long fd = system_call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return false;
	// If sear has ended, its id may be another process's by now.
	struct stat file = { 0 };
	if (system_call(SYS_fstat, fd, &file) == 0 && file.st_size == sizeof(*control))
		control = system_map(0, sizeof(*control), MAP_SHARED, fd, 0);
	system_call(SYS_close, fd);
	own_pid = (int32_t)system_call(SYS_getpid);
	is_closed = !control || control->version != SAMPLER_WIRE_VERSION || !identify_process();
	return channel_is_open();
}

bool channel_adopt_process(void)
{
	own_pid = (int32_t)system_call(SYS_getpid);
	if (!channel_is_open() || !identify_process())
		channel_close();
	return channel_is_open();
}

void channel_close(void)
{
	STORE(&is_closed, true);
}

bool channel_is_open(void)
{
	return !LOAD(&is_closed) && !LOAD(&control->closed) &&
	       !(LOAD(&control->lifeline) & FUTEX_OWNER_DIED);
}

bool channel_is_own_process(void)
{
	return system_call(SYS_getpid) == own_pid;
}

static bool change_state(struct sampler_request *request, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&request->state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

struct sampler_request *request_claim(enum sampler_request_kind kind)
{
	if (LOAD(&control->stalled) == LOAD(&control->heartbeat))
		return NULL;
	int32_t pid = own_pid;
	int32_t tid = (int32_t)system_call(SYS_gettid);
	// The child of a vfork may be in yet another namespace.
	if ((has_own_namespace || kind == SAMPLER_LAUNCH) && !read_ids(&pid, &tid))
		return NULL;
	for (uint32_t i = 0; i < SAMPLER_REQUESTS; i++) {
		struct sampler_request *request = &control->requests[i];
		if (LOAD(&request->state) != SAMPLER_FREE ||
		    !change_state(request, SAMPLER_FREE, SAMPLER_CLAIMED))
			continue;
		for (uint32_t used = LOAD(&control->used_requests); used <= i;)
			if (__atomic_compare_exchange_n(&control->used_requests, &used, i + 1,
							false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
				break;
		request->kind = kind;
		request->pid = pid;
		request->tid = tid;
		return request;
	}
	return NULL;
}

bool request_ask(struct sampler_request *request)
{
	STORE(&request->state, SAMPLER_ASKED);
	if (!__atomic_exchange_n(&control->doorbell, 1, __ATOMIC_SEQ_CST))
		system_call(SYS_futex, &control->doorbell, FUTEX_WAKE, 1);
	// Patience runs out only while sear answers nobody, as when it is stopped.
	uint32_t heartbeat = LOAD(&control->heartbeat);
	for (unsigned waited_ms = 0; LOAD(&request->state) == SAMPLER_ASKED && channel_is_open();
	     waited_ms += WAIT_MS) {
		if (heartbeat != LOAD(&control->heartbeat)) {
			heartbeat = LOAD(&control->heartbeat);
			waited_ms = 0;
		} else if (waited_ms >= PATIENCE_MS) {
			STORE(&control->stalled, heartbeat);
			break;
		}
		struct timespec timeout = { 0, WAIT_MS * 1000000L };
		system_call(SYS_futex, &request->state, FUTEX_WAIT, SAMPLER_ASKED, &timeout);
	}
	return !change_state(request, SAMPLER_ASKED, SAMPLER_WITHDRAWN);
}

void request_free(struct sampler_request *request)
{
	STORE(&request->state, SAMPLER_FREE);
}
