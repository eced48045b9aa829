#include "translator/loader/first_stack.h"

#include <linux/prctl.h>
#include <sys/mman.h>

#include "translator/base/vm_areas.h"

enum { STRING_ALIGNMENT = 64, RANDOM_SIZE = 16, MAX_AUXILIARY = 24 };

// The kernel's limit on arguments and variables is 6 MB, which alignment can multiply.
#define FIRST_STACK_POINTER (STACK_END - (1UL << 30) + 2048)

uint64_t auxiliary_value(const Elf64_auxv_t *auxiliary, uint64_t type)
{
	while (auxiliary->a_type != AT_NULL && auxiliary->a_type != type)
		auxiliary++;
	return auxiliary->a_un.a_val;
}

// The stack is laid out twice: first only to measure it.
struct builder {
	bool writes;
	uint64_t word_at, string_at;
	uint64_t arguments_end, auxiliary_at;
};

static void add_word(struct builder *builder, uint64_t word)
{
	if (builder->writes)
		*(uint64_t *)builder->word_at = word;
	builder->word_at += sizeof(word);
}

static uint64_t add_bytes(struct builder *builder, const void *bytes, size_t size,
			  uint64_t alignment)
{
	uint64_t at = (builder->string_at + alignment - 1) & -alignment;
	if (builder->writes)
		memcpy((void *)at, bytes, size);
	builder->string_at = at + size;
	return at;
}

static uint64_t add_text(struct builder *builder, const char *text, uint64_t alignment)
{
	return add_bytes(builder, text, strlen(text) + 1, alignment);
}

// Programs that change their title expect these to lie end to end.
static void add_arguments(struct builder *builder, const struct launch *launch,
			  const struct executable *executable)
{
	char **words = launch->words + (executable->word_count && *launch->words);
	size_t count = 0;
	while (words[count])
		count++;
	add_word(builder, count + (executable->word_count ? executable->word_count + 1 : 0));
	for (int i = executable->word_count; i--;)
		add_word(builder, add_text(builder, executable->words[i], 1));
	if (executable->word_count)
		add_word(builder, add_text(builder, launch->path, 1));
	for (; *words; words++)
		add_word(builder, add_text(builder, *words, 1));
	add_word(builder, 0);
}

static uint64_t header_address(const struct elf_file *program)
{
	for (const Elf64_Phdr *segment = program->segments;
	     segment < program->segments + program->header.e_phnum; segment++)
		if (segment->p_type == PT_LOAD &&
		    program->header.e_phoff - segment->p_offset < segment->p_filesz)
			return program->header.e_phoff - segment->p_offset + segment->p_vaddr;
	return 0;
}

static void add_auxiliary(struct builder *builder, const struct launch *launch,
			  const struct elf_file *program)
{
	enum { MINIMAL_SIGNAL_STACK = 51, SEED = 1 };
	static const uint64_t kept[] = { AT_PAGESZ, AT_CLKTCK, AT_FLAGS, AT_UID,
					 AT_EUID,   AT_GID,    AT_EGID,	 AT_SECURE };
	uint64_t random[] = { scramble(SEED), scramble(SEED + 1) };
	uint64_t random_at = add_bytes(builder, random, RANDOM_SIZE, STRING_ALIGNMENT);
	uint64_t platform_at = add_text(builder, TARGET_PLATFORM, STRING_ALIGNMENT);
	uint64_t path_at = add_text(builder, launch->path, STRING_ALIGNMENT);
	const uint64_t pairs[][2] = {
		{ MINIMAL_SIGNAL_STACK, SIGNAL_FRAME_ROOM },
		{ AT_HWCAP, launch->capabilities.first },
		{ AT_HWCAP2, launch->capabilities.second },
		{ AT_PHDR, launch->program_bias + header_address(program) },
		{ AT_PHENT, sizeof(Elf64_Phdr) },
		{ AT_PHNUM, program->header.e_phnum },
		{ AT_BASE, launch->loader_bias },
		{ AT_ENTRY, launch->program_bias + program->header.e_entry },
		{ AT_RANDOM, random_at },
		{ AT_EXECFN, path_at },
		{ *TARGET_PLATFORM ? AT_PLATFORM : AT_IGNORE, platform_at },
	};
	_Static_assert(COUNT_OF(pairs) + COUNT_OF(kept) + 1 < MAX_AUXILIARY, "they must fit");
	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		add_word(builder, pairs[i][0]);
		add_word(builder, pairs[i][1]);
	}
	for (size_t i = 0; i < COUNT_OF(kept); i++) {
		add_word(builder, kept[i]);
		add_word(builder, auxiliary_value(launch->auxiliary, kept[i]));
	}
	if (launch->vdso) {
		add_word(builder, AT_SYSINFO_EHDR);
		add_word(builder, launch->vdso);
	}
	add_word(builder, AT_NULL);
	add_word(builder, 0);
}

static struct builder lay_out(const struct launch *launch, const struct executable *executable,
			      bool writes, uint64_t strings)
{
	struct builder builder = { writes, FIRST_STACK_POINTER, strings };
	add_arguments(&builder, launch, executable);
	builder.arguments_end = builder.string_at;
	for (char **variable = launch->variables; *variable; variable++)
		add_word(&builder, add_text(&builder, *variable, STRING_ALIGNMENT));
	add_word(&builder, 0);
	builder.auxiliary_at = builder.word_at;
	add_auxiliary(&builder, launch, &executable->program);
	return builder;
}

static struct prctl_mm_map map;

// Makes /proc describe the program's stack. Otherwise a program that reads its auxiliary vector
// there finds the translator's, and calls a vdso that it may not have.
static void tell_kernel(const struct launch *launch, const struct elf_file *program,
			const struct builder *built, uint64_t strings)
{
	// The kernel's copies of the variables lie end to end, unlike ours.
	uint64_t variables = *launch->variables ? (uint64_t)*launch->variables : strings;
	uint64_t variables_end = variables;
	for (char **variable = launch->variables; *variable; variable++)
		variables_end += strlen(*variable) + 1;
	uint64_t code_end = launch->program_bias + program->end;
	map = (struct prctl_mm_map){
		.start_code = launch->program_bias + program->start,
		.end_code = code_end,
		.start_data = code_end,
		.end_data = code_end,
		.start_brk = BREAK_START,
		.brk = BREAK_START,
		.start_stack = FIRST_STACK_POINTER,
		.arg_start = strings,
		.arg_end = built->arguments_end,
		.env_start = variables,
		.env_end = variables_end,
		.auxv = (__u64 *)built->auxiliary_at,
		.auxv_size = built->word_at - built->auxiliary_at,
		.exe_fd = -1,
	};
	system_call(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map));
}

bool tell_kernel_break(uint64_t address)
{
	map.brk = address;
	// The program may have written over its auxiliary vector, and the kernel keeps its copy.
	map.auxv_size = 0;
	return !failed(system_call(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map)));
}

uint64_t first_stack_build(const struct launch *launch, const struct executable *executable)
{
	enum { FIRST_SIZE = 128 << 10 };
	struct builder measured = lay_out(launch, executable, false, 0);
	uint64_t strings = page_up(measured.word_at);
	uint64_t start = page_down(FIRST_STACK_POINTER) - FIRST_SIZE;
	uint64_t end = page_up(strings + measured.string_at + STRING_ALIGNMENT);
	const Elf64_Phdr *wish = elf_file_segment(&executable->program, PT_GNU_STACK);
	int protection = PROT_READ | PROT_WRITE | (wish && (wish->p_flags & PF_X) ? PROT_EXEC : 0);
	if (failed(system_call(SYS_mmap, start, end - start, protection,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN, -1)))
		refuse("there is no memory for its stack");
	vm_areas_add((struct vm_area){ STACK_START, end, .protection = protection });
	struct builder built = lay_out(launch, executable, true, strings);
	tell_kernel(launch, &executable->program, &built, strings);
	return FIRST_STACK_POINTER;
}
