#include "translator/base/shared.h"

#include <stdarg.h>
#include <sys/shm.h>
#include <time.h>

#include "wire/slots.h"

char program_path[WIRE_PATH_SIZE];
uint64_t shared_segment_id;
static bool is_attached;

static long call(long number, long a, long b, long c, long d, long e)
{
	return system_call(number, a, b, c, d, e);
}

static struct wire_anchors anchors = { call };

// The kernel chooses where a bank goes, and the program could choose the same place later.
static bool anchor_bank(uint32_t bank)
{
	long anchor = wire_anchor(&anchors, shared->banks[bank]);
	anchors.at[bank] = ANCHORS_START + bank * WIRE_PAGE_SIZE;
	return !failed(anchor) &&
	       !failed(system_call(SYS_mremap, anchor, WIRE_PAGE_SIZE, WIRE_PAGE_SIZE,
				   MREMAP_MAYMOVE | MREMAP_FIXED, anchors.at[bank]));
}

bool shared_attach(uint64_t segment_id)
{
	shared_segment_id = segment_id;
	long result = system_call(SYS_shmat, segment_id, SHARED_START, 0);
	if (result == -EINVAL || result == -EIDRM)
		return false;
	is_attached = !failed(result);
	if (!is_attached)
		refuse(OUT_OF_REACH);
	system_call(SYS_madvise, SHARED_START, sizeof(*shared), MADV_DONTDUMP);
	if (shared->version != WIRE_VERSION) {
		is_attached = false;
		refuse("the translator belongs to another version of sear");
	}
	return true;
}

bool shared_reach_slots(void)
{
	anchors.bank_count = MIN(shared->bank_count, WIRE_MAX_BANKS);
	anchors.groups_per_bank = shared->groups_per_bank;
	for (uint32_t bank = 0; bank < anchors.bank_count; bank++)
		if (!anchor_bank(bank))
			return false;
	return wire_image_slots(&anchors) - 1 < WIRE_MAX_IMAGES;
}

bool shared_can_attach_again(void)
{
	struct shmid_ds status = { 0 };
	return !failed(system_call(SYS_shmctl, shared_segment_id, IPC_STAT, &status)) &&
	       status.shm_segsz == sizeof(*shared) &&
	       status.shm_perm.uid == system_call(SYS_geteuid);
}

// sear maps each slot that is in use, so its address space sets a limit too.
static bool take_room(int64_t size)
{
	if (atomic_fetch_sub(&shared->room, size) >= size || wire_is_abandoned(shared))
		return true;
	shared->room += size;
	return false;
}

static uint32_t take_slot(_Atomic uint32_t *used, uint32_t count, int64_t size)
{
	enum { ATTEMPTS = 300, PAUSE_NS = 10 * 1000 * 1000 };
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (take_room(size)) {
			for (uint32_t slot = 0; slot < count; slot++)
				if (!used[slot] && !atomic_exchange(&used[slot], true))
					return slot;
			shared->room += size;
		}
		struct timespec pause = { 0, PAUSE_NS };
		system_call(SYS_nanosleep, &pause);
	}
	return NO_SLOT;
}

uint32_t shared_take_thread(void)
{
	return take_slot(shared->thread_used, wire_thread_slots(&anchors), WIRE_THREAD_SIZE);
}

uint32_t shared_take_image(void)
{
	return take_slot(shared->image_used, wire_image_slots(&anchors), WIRE_IMAGE_SIZE);
}

// Kernels differ in whether what a mapping replaces still counts against the limit.
struct wire_thread *shared_map_thread(uint32_t slot, void *place)
{
	if (place)
		system_call(SYS_munmap, place, WIRE_THREAD_SIZE);
	return wire_map_thread(&anchors, slot, place);
}

struct wire_image *shared_map_image(uint32_t slot)
{
	system_call(SYS_munmap, IMAGE_START, WIRE_IMAGE_SIZE);
	struct wire_image *image = wire_map_image(&anchors, slot, (void *)IMAGE_START);
	if (!image)
		refuse(OUT_OF_MEMORY);
	return image;
}

uint32_t shared_module(int fd, const struct stat *identity, bool *is_new)
{
	struct wire_module wanted = { identity->st_dev, identity->st_ino, identity->st_size,
				      identity->st_mtim.tv_sec * NS_PER_SECOND +
					      identity->st_mtim.tv_nsec };
	*is_new = false;
	for (uint32_t id = 1; id <= shared->module_count && id < WIRE_MAX_MODULES; id++)
		if (shared->modules[id].is_ready &&
		    memcmp(&shared->modules[id], &wanted, offsetof(struct wire_module, is_ready)) ==
			    0)
			return id;
	uint32_t id = ++shared->module_count;
	if (id >= WIRE_MAX_MODULES) {
		remark("The run loaded over %lu files of code; the later ones have no names.",
		       (uint64_t)WIRE_MAX_MODULES);
		return 0;
	}
	memcpy(&shared->modules[id], &wanted, sizeof(wanted));
	descriptor_path(fd, shared->module_paths[id], WIRE_PATH_SIZE);
	shared->modules[id].is_ready = true;
	*is_new = true;
	return id;
}

// The last place is kept for a failure, so that remarks cannot crowd one out.
static void post(const char *text, bool is_failure)
{
	uint32_t count = MIN(shared->message_count, WIRE_MAX_MESSAGES);
	for (uint32_t i = 0; i < count; i++)
		if (text_equal(shared->messages[i].text, text))
			return;
	uint32_t index = shared->message_count++;
	if (index >= WIRE_MAX_MESSAGES - 1 && !is_failure)
		return;
	struct wire_message *message = &shared->messages[MIN(index, WIRE_MAX_MESSAGES - 1)];
	message->is_failure = is_failure;
	text_format(message->text, sizeof(message->text), "%s", text);
}

void remark(const char *format, ...)
{
	char text[WIRE_TEXT_SIZE];
	va_list arguments;
	va_start(arguments, format);
	text_vformat(text, sizeof(text), format, arguments);
	va_end(arguments);
	post(text, false);
}

void report_gap(const char *format, ...)
{
	char text[WIRE_TEXT_SIZE];
	va_list arguments;
	va_start(arguments, format);
	text_vformat(text, sizeof(text), format, arguments);
	va_end(arguments);
	post(text, true);
}

void refuse(const char *format, ...)
{
	char reason[WIRE_TEXT_SIZE];
	char text[WIRE_TEXT_SIZE];
	va_list arguments;
	va_start(arguments, format);
	text_vformat(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	if (is_attached && !wire_is_abandoned(shared)) {
		text_format(text, sizeof(text), "cannot %s %s: %s",
			    shared->tracing.is_on ? "trace" : "count", program_path, reason);
		post(text, true);
	} else {
		text_format(text, sizeof(text), "sear: cannot run the program: %s\n", reason);
		system_call(SYS_write, 2, text, strlen(text));
	}
	for (;;)
		system_call(SYS_exit_group, STATUS_OWN_FAILURE);
}

void shared_ring_doorbell(void)
{
	shared->doorbell++;
	system_call(SYS_futex, &shared->doorbell, FUTEX_WAKE, 1);
}

static void tell(uint32_t slot, enum wire_news news, uint64_t *time_ns)
{
	struct timespec now = { 0 };
	system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	*time_ns = now.tv_sec * NS_PER_SECOND + now.tv_nsec;
	if (slot == NO_SLOT)
		return;
	shared->thread_news[slot] |= news;
	shared_ring_doorbell();
}

void shared_start_thread(struct wire_thread *thread, uint32_t slot)
{
	tell(slot, WIRE_STARTED, &thread->start_ns);
}

void shared_end_thread(struct wire_thread *thread, uint32_t slot)
{
	tell(slot, WIRE_ENDED, &thread->end_ns);
}

void shared_wait_for_module(uint32_t index, uint32_t most_seconds)
{
	enum { PAUSE_NS = 100000 };
	for (uint64_t ns = 0; !shared->modules[index].is_opened && !wire_is_abandoned(shared) &&
			      ns < (uint64_t)most_seconds * NS_PER_SECOND;
	     ns += PAUSE_NS)
		system_call(SYS_nanosleep, &(struct timespec){ .tv_nsec = PAUSE_NS });
}
