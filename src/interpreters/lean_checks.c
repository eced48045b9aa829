#include "interpreters/lean_checks.h"

#include "elf/symtab.h"
#include "interpreters/lean_objects.h"
#include "process/proc.h"

enum { MAX_SCANNED_BYTES = 4 << 20, FRAME_WORDS = 32, MAX_FRAMES = 4 };
// The constructors of `Declaration` up to this one hold a single constant.
enum { OPAQUE_DECLARATION = 3 };
// `ConstantVal`
enum { CONSTANT_NAME, CONSTANT_FIELDS = 3 };

void lean_kernel_read(const struct binary *binary, struct lean_kernel *out)
{
	static const char *const names[LEAN_KERNEL_ENTRIES] = { "lean_add_decl",
								"lean_elab_add_decl" };
	for (size_t i = 0; i < LEAN_KERNEL_ENTRIES; i++)
		if (!binary_find_export(binary, names[i], &out->entries[i]))
			out->entries[i] = (GElf_Sym){ 0 };
}

static bool is_in_entry(const struct lean_kernel *kernel, uint64_t address)
{
	for (size_t i = 0; i < LEAN_KERNEL_ENTRIES; i++)
		if (address - kernel->entries[i].st_value < kernel->entries[i].st_size)
			return true;
	return false;
}

struct head {
	struct lean_header header;
	uint64_t first_field;
};

// A declaration holds a value such as a `TheoremVal`, which starts with a `ConstantVal`. Returns
// the address of the name in that, or 0.
static uint64_t name_in_declaration(pid_t tid, struct head declaration)
{
	struct lean_object value;
	struct lean_object constant;
	bool fits = declaration.header.tag <= OPAQUE_DECLARATION &&
		    declaration.header.field_count == 1 &&
		    lean_read(tid, declaration.first_field, 1, &value) && !value.header.tag &&
		    value.header.field_count && lean_read(tid, value.fields[0], 1, &constant) &&
		    lean_is(constant.header, 0, CONSTANT_FIELDS);
	return fits ? constant.fields[CONSTANT_NAME] : 0;
}

static void examine_frame(const struct probed_thread *thread, uint64_t start, uint64_t end,
			  struct lean_checks *out)
{
	uint64_t slots[FRAME_WORDS];
	uint64_t words[FRAME_WORDS] = { 0 };
	size_t count = 0;
	end = MIN(end, start + sizeof(words));
	for (uint64_t at = start; at < end && stack_memory_read(thread->stack, at, &words[count]);
	     at += sizeof(uint64_t))
		if (lean_is_pointer(words[count]))
			slots[count++] = at;
	struct head heads[FRAME_WORDS];
	process_read_each(thread->tid, words, count, heads, sizeof(*heads));
	for (size_t i = 0; i < count && out->count < MAX_LEAN_CHECKS; i++) {
		uint64_t name = name_in_declaration(thread->tid, heads[i]);
		uint64_t hash = lean_read_name_hash(thread->tid, name);
		if (hash)
			out->items[out->count++] = (struct lean_check){ slots[i], name, hash };
	}
}

void lean_checks_find(const struct lean_kernel *kernel, uint64_t bias,
		      const struct probed_thread *thread, struct lean_checks *out)
{
	const struct arch *arch = arch_host();
	uint64_t sp = thread->registers->value[arch->dwarf_sp];
	uint64_t end = MIN(thread->top > sp ? thread->top : UINT64_MAX, sp + MAX_SCANNED_BYTES);
	uint64_t mask = arch_code_address_mask(arch);
	size_t frames = 0;
	out->count = 0;
	for (uint64_t at = sp, word;
	     at < end && frames < MAX_FRAMES && stack_memory_read(thread->stack, at, &word);
	     at += sizeof(word)) {
		if (is_in_entry(kernel, (word & mask) - bias)) {
			examine_frame(thread, at + sizeof(word), end, out);
			frames++;
		}
	}
}

bool lean_checks_name(const struct lean_kernel *kernel, const struct interpreted_process *process,
		      const struct walk *walk, const struct lean_checks *checks,
		      struct lean_parts *out)
{
	// The innermost frame may not have stored its argument yet, and the outermost has no end.
	size_t frame = 1;
	while (frame + 1 < walk->frames.count &&
	       (walk->frames.items[frame].module != process->module ||
		!is_in_entry(kernel, walk->frames.items[frame].address)))
		frame++;
	if (frame + 1 >= walk->frames.count)
		return false;
	const struct lean_check *held = NULL;
	for (size_t i = 0; i < checks->count; i++) {
		const struct lean_check *check = &checks->items[i];
		if (check->slot < *frame_registers_at(walk, frame) ||
		    check->slot >= *frame_registers_at(walk, frame + 1))
			continue;
		if (held && held->name_hash != check->name_hash)
			return false;
		held = check;
	}
	// The name is freed if the kernel has rejected the declaration since.
	return held && lean_read_name(process->pid, held->name, out) &&
	       lean_read_name_hash(process->pid, held->name) == held->name_hash;
}
