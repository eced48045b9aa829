#include "objects.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "allocations.h"
#include "hooks.h"
#include "libc.h"
#include "patch.h"
#include "redirect.h"
#include "ring.h"
#include "segments.h"

enum { MAX_OBJECTS = 8192 };

static struct object objects[MAX_OBJECTS];
static size_t object_count;
static uint32_t update_count;
uint32_t objects_unloaded;
static bool watches_loader, redirects_symbols;

struct object *objects_find(uintptr_t address)
{
	for (size_t i = 0, count = LOAD(&object_count); i < count; i++)
		if (address - objects[i].start < LOAD(&objects[i].size))
			return &objects[i];
	return NULL;
}

// Only the pages that are used take memory.
static size_t table_size(const struct object *object)
{
	return (object->size / BYTES_PER_ENTRY + 1) * sizeof(uint32_t);
}

uint32_t *object_entry(struct object *object, enum object_table table, uintptr_t address)
{
	uint32_t *known = LOAD(&object->tables[table]);
	uint32_t *made = known ? NULL : system_allocate(table_size(object));
	if (made && __atomic_compare_exchange_n(&object->tables[table], &known, made, false,
						__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		known = made;
	else if (made)
		system_call(SYS_munmap, made, table_size(object));
	return known ? &known[(address - object->start) / BYTES_PER_ENTRY] : NULL;
}

static bool is_code(const Elf64_Phdr *header)
{
	return header->p_type == PT_LOAD && header->p_flags & PF_X;
}

static bool protect_code(const struct dl_phdr_info *info, const Elf64_Phdr *header, bool writable)
{
	uintptr_t start = info->dlpi_addr + header->p_vaddr;
	uintptr_t slack = start % libc_auxiliary_value(AT_PAGESZ);
	int protection = segment_protection(info, header) | (writable ? PROT_WRITE : 0);
	long result = system_call(SYS_mprotect, start - slack, header->p_memsz + slack, protection);
	if (result < 0)
		control->protect_error = -result;
	return result == 0;
}

// No thread has run the object's code yet, so the order of the writes does not matter.
static void patch_sleds(const struct dl_phdr_info *info, const struct object *object,
			const struct trace_step *steps, size_t count)
{
	struct patcher patcher;
	size_t patched = 0;
	bool ready = patcher_start(&patcher, object->start, object->start + object->size);
	for (size_t i = 0; ready && i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *header = &info->dlpi_phdr[i];
		if (!is_code(header) || !protect_code(info, header, true))
			continue;
		for (const struct trace_step *step = steps; step < steps + count; step++)
			if (step->address - header->p_vaddr < header->p_memsz)
				patched += patch_sled(&patcher,
						      (uint8_t *)(info->dlpi_addr + step->address),
						      step->code);
		char *start = (char *)(info->dlpi_addr + header->p_vaddr);
		patcher_finish(start, start + header->p_memsz);
		protect_code(info, header, false);
	}
	ADD(&control->unpatched_sleds, count - patched);
	if (patched && !control->sled_cost)
		control->sled_cost = ring_measure(patched_example, NULL);
}

static void number_functions(const struct dl_phdr_info *info, struct object *object,
			     const struct trace_step *steps, size_t count)
{
	for (const struct trace_step *step = steps; step < steps + count; step++) {
		uintptr_t address = info->dlpi_addr + step->address;
		uint32_t *number = address - object->start < object->size
					   ? object_entry(object, FUNCTION_NUMBERS, address)
					   : NULL;
		if (number)
			*number = step->code >> TRACE_NUMBER_SHIFT;
	}
}

static void follow_plan(const struct dl_phdr_info *info, struct object *object, uint64_t offset,
			size_t count)
{
	const struct trace_step *steps = channel_map_plan(offset, count * sizeof(*steps));
	if (!steps) {
		ADD(&control->unpatched_sleds, count);
		return;
	}
	size_t sleds = 0; // a plan lists its sleds first
	while (sleds < count && trace_kind_of(steps[sleds].code) != TRACE_HOOK_ENTRY)
		sleds++;
	if (sleds)
		patch_sleds(info, object, steps, sleds);
	if (sleds < count) {
		number_functions(info, object, steps + sleds, count - sleds);
		hooks_measure();
	}
	system_call(SYS_munmap, steps, count * sizeof(*steps));
}

static long open_object(const struct dl_phdr_info *info)
{
	// If AT_BASE is 0, the loader was run as a command, and /proc/self/exe is the loader and
	// not the program.
	const char *program = libc_auxiliary_value(AT_BASE)
				      ? "/proc/self/exe"
				      : (const char *)libc_auxiliary_value(AT_EXECFN);
	return system_call(SYS_openat, AT_FDCWD, *info->dlpi_name ? info->dlpi_name : program,
			   O_RDONLY | O_CLOEXEC);
}

static void write_path_of(long fd, char *out, size_t size)
{
	char link[32] = "/proc/self/fd/";
	char *end = link + sizeof("/proc/self/fd/") - 1;
	for (long rest = fd; rest >= 10; rest /= 10)
		end++;
	do
		*end-- = (char)('0' + fd % 10);
	while (fd /= 10);
	long length = system_call(SYS_readlinkat, AT_FDCWD, link, out, size - 1);
	if (length > 0)
		out[length] = '\0';
}

static void report_load(const struct dl_phdr_info *info, struct object *object, uintptr_t dynamic)
{
	struct trace_mailbox *mailbox = mailbox_claim(TRACE_ASK_LOAD, ring_process());
	if (!mailbox)
		return;
	size_t length = 0;
	for (; info->dlpi_name[length] && length < sizeof(mailbox->text) - 1; length++)
		mailbox->text[length] = info->dlpi_name[length];
	mailbox->text[length] = '\0';
	long fd = mailbox->fd = open_object(info);
	if (fd >= 0)
		write_path_of(fd, mailbox->text, sizeof(mailbox->text));
	mailbox->address = object->start;
	mailbox->end = object->start + object->size;
	mailbox->bias = info->dlpi_addr;
	mailbox->dynamic = dynamic;
	uint64_t answer[2];
	bool answered = mailbox_ask(mailbox, answer);
	if (fd >= 0)
		system_call(SYS_close, fd);
	if (answered && (uint32_t)answer[1])
		follow_plan(info, object, answer[0], (uint32_t)answer[1]);
	if (answered && answer[1] >> 32 && redirects_symbols)
		allocations_patch(object, info->dlpi_addr, answer[1] >> 32);
}

// Returns whether it has added the object.
static bool visit_object(const struct dl_phdr_info *info, bool adds_new)
{
	uintptr_t start = UINTPTR_MAX, end = 0, dynamic = 0, unwind_index = 0;
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *header = &info->dlpi_phdr[i];
		uintptr_t address = info->dlpi_addr + header->p_vaddr;
		if (header->p_type == PT_DYNAMIC)
			dynamic = address;
		if (header->p_type == PT_GNU_EH_FRAME)
			unwind_index = address;
		if (is_code(header)) {
			start = address < start ? address : start;
			end = address + header->p_memsz;
		}
	}
	struct object *object = objects_find(start);
	if (object && object->headers == info->dlpi_phdr)
		object->last_seen = update_count;
	if (object || !end || !adds_new)
		return false;
	for (object = objects; object < objects + object_count && object->size;)
		object++;
	if (object == objects + MAX_OBJECTS) {
		control->misses_libraries = true;
		return false;
	}
	object->start = start;
	object->headers = info->dlpi_phdr;
	object->unwind_index = (void *)unwind_index;
	STORE(&object->size, end - start);
	if (object == objects + object_count)
		STORE(&object_count, object_count + 1);
	report_load(info, object, dynamic);
	return true;
}

static int visit_in_first_namespace(struct dl_phdr_info *info, size_t size, void *adds_new)
{
	(void)size;
	// Only the objects that are loaded at the start need redirecting: a later one cannot come
	// between the wrappers and the C library.
	if (visit_object(info, *(bool *)adds_new) && redirects_symbols && update_count == 1)
		for (const struct link_map *map = libc_first_object(); map; map = map->l_next)
			if (map->l_addr == info->dlpi_addr && map->l_name == info->dlpi_name)
				redirect_symbols(map, info, 0);
	return 0;
}

// What the loader keeps for debuggers. From version 2, of glibc 2.35, there is one for each
// namespace.
struct namespace_list {
	struct r_debug base;
	const struct namespace_list *next;
};

static void visit_namespace(const struct link_map *map, size_t index, bool adds_new)
{
	for (; map; map = map->l_next) {
		struct dl_phdr_info info;
		if (!map->l_ld || map->l_addr == LIBC(_r_debug)->r_ldbase)
			continue;
		if (!segments_find(map, &info))
			control->misses_bindings = true;
		else if (visit_object(&info, adds_new) && redirects_symbols && is_libc(map))
			redirect_symbols(map, &info, index);
	}
}

static void visit_all(bool adds_new)
{
	LIBC(dl_iterate_phdr)(visit_in_first_namespace, &adds_new);
	const struct namespace_list *list = (const struct namespace_list *)LIBC(_r_debug);
	if (list->base.r_version < 2)
		return;
	// If the loader is not watched, code in a new namespace may have run before it is seen
	// here.
	if (!watches_loader && update_count > 1)
		control->misses_bindings = true;
	for (size_t index = 1; (list = LOAD(&list->next)) && index < MAX_NAMESPACES; index++)
		visit_namespace(list->base.r_map, index, adds_new);
}

static void forget(struct object *object)
{
	size_t size = table_size(object);
	STORE(&object->size, 0);
	ADD(&objects_unloaded, 1);
	for (size_t i = 0; i < OBJECT_TABLES; i++) {
		if (object->tables[i])
			system_call(SYS_munmap, object->tables[i], size);
		object->tables[i] = NULL;
	}
	ring_ask(TRACE_ASK_UNLOAD, object->start);
}

// The outer walk only serves to hold the loader's lock, which the same thread may take again.
static int update_under_lock(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)info, (void)size, (void)context;
	update_count++;
	visit_all(false);
	for (size_t i = 0; i < object_count; i++)
		if (objects[i].size && objects[i].last_seen != update_count)
			forget(&objects[i]);
	visit_all(true);
	return 1;
}

static void update(void)
{
	if (!channel_is_open())
		return;
	uint64_t mask = signals_block();
	LIBC(dl_iterate_phdr)(update_under_lock, NULL);
	signals_set_mask(mask);
}

// An older loader lists only the first namespace. The `r_state` of that namespace changes before
// and after each change of its objects, so two calls in a row that find RT_CONSISTENT mean that
// another namespace has changed.
static void on_loader_change(void)
{
	static bool was_changing;
	bool is_changing = LIBC(_r_debug)->r_state != RT_CONSISTENT;
	// _dl_find_object() came in glibc 2.35, together with the list of namespaces.
	if (!is_changing && !was_changing && !libc_find("_dl_find_object"))
		control->misses_bindings = true;
	was_changing = is_changing;
	update();
}

// The loader calls an empty function for debuggers whenever it has mapped or unmapped objects, and
// before their constructors run. A wrapper around dlopen() would come too late and would change
// where libraries are sought. LD_AUDIT makes programs with much thread-local data fail to start.
void objects_start(bool redirects)
{
	redirects_symbols = redirects;
	update();
	watches_loader = patch_empty_function((uint8_t *)LIBC(_r_debug)->r_brk, on_loader_change);
	if (!watches_loader)
		control->misses_libraries = true;
}

void objects_catch_up(void)
{
	if (!watches_loader)
		update();
}

struct object *objects_find_anew(uintptr_t address)
{
	struct object *object = objects_find(address);
	if (!object)
		objects_catch_up();
	return object ?: objects_find(address);
}
