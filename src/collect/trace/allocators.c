#include "collect/trace/allocators.h"

#include "arch/displace.h"
#include "base/text.h"
#include "elf/symtab.h"
#include "wire/tracer.h"

// A row holds for each of its names, which are separated by spaces.
struct entry_row {
	const char *names;
	union allocator_signature signature;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): an initializer
#define TAKES(...)                  \
	{                           \
		{                   \
			__VA_ARGS__ \
		}                   \
	}

// These also exist with the prefix of each allocator.
static const struct entry_row standard_rows[] = {
	{ "malloc valloc pvalloc", TAKES(.size = 1) },
	{ "calloc", TAKES(.count = 1, .size = 2) },
	{ "memalign aligned_alloc", TAKES(.size = 2) },
	{ "posix_memalign", TAKES(.result = 1, .size = 3) },
	{ "realloc", TAKES(.released = 1, .size = 2) },
	{ "reallocarray", TAKES(.released = 1, .count = 2, .size = 3) },
	{ "free cfree free_sized free_aligned_sized", TAKES(.released = 1) },
	{ 0 },
};

static const struct entry_row jemalloc_rows[] = {
	{ "mallocx", TAKES(.size = 1) },
	{ "rallocx", TAKES(.released = 1, .size = 2) },
	{ "dallocx sdallocx", TAKES(.released = 1) },
	{ 0 },
};

static const struct entry_row mimalloc_rows[] = {
	{ "malloc_small zalloc zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned "
	  "zalloc_aligned_at new new_aligned new_nothrow new_aligned_nothrow",
	  TAKES(.size = 1) },
	{ "mallocn new_n calloc_aligned calloc_aligned_at", TAKES(.count = 1, .size = 2) },
	{ "reallocf rezalloc realloc_aligned realloc_aligned_at rezalloc_aligned "
	  "rezalloc_aligned_at new_realloc",
	  TAKES(.released = 1, .size = 2) },
	{ "strdup strndup mbsdup", TAKES(.size = 1, .is_string = true) },
	{ "heap_strdup heap_strndup", TAKES(.size = 2, .is_string = true) },
	{ "reallocn recalloc recalloc_aligned recalloc_aligned_at new_reallocn aligned_recalloc "
	  "aligned_offset_recalloc",
	  TAKES(.released = 1, .count = 2, .size = 3) },
	{ "free_size free_size_aligned free_aligned free_small", TAKES(.released = 1) },
	{ "heap_malloc heap_malloc_small heap_zalloc heap_malloc_aligned heap_malloc_aligned_at "
	  "heap_zalloc_aligned heap_zalloc_aligned_at heap_alloc_new heap_try_new",
	  TAKES(.size = 2) },
	{ "heap_calloc heap_mallocn heap_calloc_aligned heap_calloc_aligned_at heap_alloc_new_n",
	  TAKES(.count = 2, .size = 3) },
	{ "heap_realloc heap_reallocf heap_rezalloc heap_realloc_aligned heap_realloc_aligned_at "
	  "heap_rezalloc_aligned heap_rezalloc_aligned_at",
	  TAKES(.released = 2, .size = 3) },
	{ "heap_reallocn heap_recalloc heap_recalloc_aligned heap_recalloc_aligned_at",
	  TAKES(.released = 2, .count = 3, .size = 4) },
	{ 0 },
};

static const struct entry_row tcmalloc_rows[] = {
	{ "malloc_skip_new_handler new newarray new_nothrow newarray_nothrow new_aligned "
	  "newarray_aligned new_aligned_nothrow newarray_aligned_nothrow",
	  TAKES(.size = 1) },
	{ "delete deletearray delete_sized deletearray_sized delete_nothrow deletearray_nothrow "
	  "delete_aligned deletearray_aligned delete_sized_aligned deletearray_sized_aligned "
	  "delete_aligned_nothrow deletearray_aligned_nothrow",
	  TAKES(.released = 1) },
	{ 0 },
};

// What follows `_Znwm` or `_Znam` in the forms of `operator new`. Placement new is not among them.
static const struct entry_row new_rows[] = {
	{ "m mRKSt9nothrow_t mSt11align_val_t mSt11align_val_tRKSt9nothrow_t", TAKES(.size = 1) },
	{ 0 },
};

static const struct entry_row delete_rows[] = {
	{ "Pv Pvm PvRKSt9nothrow_t PvSt11align_val_t PvmSt11align_val_t "
	  "PvSt11align_val_tRKSt9nothrow_t",
	  TAKES(.released = 1) },
	{ 0 },
};

static const struct entry_row rust_rows[] = {
	{ "alloc alloc_zeroed", TAKES(.size = 1) },
	{ "realloc", TAKES(.released = 1, .size = 4) },
	{ "dealloc", TAKES(.released = 1) },
	{ 0 },
};

static const struct entry_row system_rows[] = {
	{ "mmap mmap64", TAKES(.role = ROLE_MMAP) },	  { "munmap", TAKES(.role = ROLE_MUNMAP) },
	{ "mremap", TAKES(.role = ROLE_MREMAP) },	  { "exit", TAKES(.role = ROLE_EXIT) },
	{ "_exit _Exit", TAKES(.role = ROLE_LAST_EXIT) }, { 0 },
};

// What an entry point shows about its file.
enum evidence {
	OF_NOTHING,   // any program may replace `operator new`, and build it on malloc()
	OF_OWN_C,     // a function with a standard name, which counts if malloc() is exported
	OF_ALLOCATOR, // the file has an allocator
	OF_RUST,      // the same, unless it is Rust's default one, which calls malloc()
};

static const struct family {
	const char *prefix;
	const struct entry_row *rows;
	enum evidence evidence;
	bool has_standard_names;
} families[] = {
	{ "", jemalloc_rows, OF_ALLOCATOR },
	{ "", standard_rows, OF_OWN_C },
	{ "", system_rows, OF_NOTHING },
	{ "je_", jemalloc_rows, OF_ALLOCATOR, true },
	{ "_rjem_", jemalloc_rows, OF_ALLOCATOR, true },
	{ "mi_", mimalloc_rows, OF_ALLOCATOR, true },
	{ "tc_", tcmalloc_rows, OF_ALLOCATOR, true },
	{ "_Znw", new_rows, OF_NOTHING },
	{ "_Zna", new_rows, OF_NOTHING },
	{ "_Zdl", delete_rows, OF_NOTHING },
	{ "_Zda", delete_rows, OF_NOTHING },
	{ "__rust_", rust_rows, OF_RUST },
};

static const struct entry_row *row_named(const struct entry_row *rows, const char *name)
{
	size_t length = strlen(name);
	for (; length && rows->names; rows++)
		for (const char *at = rows->names; (at = strstr(at, name)); at++)
			if ((at == rows->names || at[-1] == ' ') &&
			    (at[length] == ' ' || !at[length]))
				return rows;
	return NULL;
}

static const struct entry_row *find_row(const char *name, const struct family **out)
{
	for (const struct family *family = families; family < families + COUNT_OF(families);
	     family++) {
		if (!text_starts_with(name, family->prefix))
			continue;
		const char *rest = name + strlen(family->prefix);
		const struct entry_row *row = row_named(family->rows, rest);
		if (!row && family->has_standard_names)
			row = row_named(standard_rows, rest);
		*out = family;
		if (row)
			return row;
	}
	return NULL;
}

// Newer Rust mangles its allocator's names, as in `_RNvCs1a2b_7___rustc12___rust_alloc`.
static const char *without_rust_mangling(const char *name)
{
	static const char crate[] = "7___rustc";
	const char *rest = text_starts_with(name, "_RNvC") ? strstr(name, crate) : NULL;
	if (!rest)
		return name;
	rest += strlen(crate);
	rest += strspn(rest, "0123456789");
	return rest + (*rest == '_');
}

static bool is_c_library(const char *name)
{
	return text_starts_with(name, "libc.") || text_starts_with(name, "libc-");
}

// The loader has a malloc() of its own for its first steps, and the `operator new` of libstdc++
// calls the C library.
static bool is_passed_over(const char *name, bool for_translator)
{
	if (is_c_library(name))
		return !for_translator;
	return text_starts_with(name, "ld-") || text_starts_with(name, "libsear-") ||
	       text_starts_with(name, "libstdc++.");
}

struct found_entry {
	struct allocator_entry entry;
	const struct family *family;
};

static void add_entry(struct allocator *allocator, struct allocator_entry entry)
{
	array_for_each (known, &allocator->entries)
		if (known->address == entry.address)
			return;
	if (allocator->entries.count < MAX_DETOURS)
		array_push(&allocator->entries, entry);
}

static void find_neighbours(const struct binary *binary, struct allocator *allocator)
{
	for (struct symbol_walk walk = symbol_walk_init(binary); symbol_walk_next(&walk);)
		array_for_each (entry, &allocator->entries)
			if (walk.symbol.st_value - entry->address - 1 < DETOUR_JUMP_SIZE - 1)
				entry->has_neighbour = true;
}

void allocator_find(const struct binary *binary, bool for_translator, struct allocator *out)
{
	*out = (struct allocator){ 0 };
	if (is_passed_over(path_base_name(binary->path), for_translator))
		return;
	struct section unused;
	bool is_static = !binary_find_section(binary, ".gnu.version_r", &unused) &&
			 !binary_find_section(binary, ".interp", &unused) && for_translator;
	bool has_allocator = false, has_named_allocator = false, has_rust = false,
	     has_rust_default = false, has_malloc[COUNT_OF(families)] = { false };
	AUTO_ARRAY ARRAY(struct found_entry) found = { 0 };
	for (struct symbol_walk walk = symbol_walk_init(binary); symbol_walk_next(&walk);) {
		const GElf_Sym *symbol = &walk.symbol;
		if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
			continue;
		const char *name = without_rust_mangling(symbol_walk_name(&walk));
		if (text_starts_with(name, "_ZN")) // the great majority in a large library
			continue;
		out->is_sanitizer |= text_equal(name, TRACE_SANITIZER_SYMBOL);
		has_rust_default |= text_equal(name, "__rdl_alloc");
		if (text_equal(name, "sn_rust_alloc") || text_equal(name, "rpmalloc"))
			out->unknown = name;
		const struct family *family;
		const struct entry_row *row = find_row(name, &family);
		if (!row || (row->signature.role >= ROLE_EXIT && !for_translator))
			continue;
		// A static program's own functions can be local.
		bool is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL && !is_static;
		if (strstr(name, "malloc")) {
			has_malloc[family - families] = true;
			has_named_allocator |= family->evidence == OF_ALLOCATOR;
			has_allocator |= family->evidence == OF_ALLOCATOR ||
					 (family->evidence == OF_OWN_C && !is_local);
		}
		has_rust |= family->evidence == OF_RUST;
		array_push(&found, (struct found_entry){ { name, symbol->st_value, symbol->st_size,
							   row->signature },
							 family });
	}
	// The compiler may have inlined some calls of Rust's functions but not others, so the
	// allocator below them is the safer place.
	bool uses_rust = has_rust && !has_rust_default && !has_named_allocator;
	array_for_each (each, &found) {
		// A program may well have an unrelated function called `mi_new` or `tc_delete`.
		bool counts = each->family->evidence == OF_RUST ? uses_rust
			      : each->family->has_standard_names
				      ? has_malloc[each->family - families]
				      : has_allocator;
		if (counts && !out->is_sanitizer)
			add_entry(out, each->entry);
	}
	if (out->entries.count && !for_translator)
		find_neighbours(binary, out);
	if (uses_rust)
		out->unknown = NULL;
}

char *allocator_explain(const struct allocator *allocator, const char *path, const char *missed)
{
	if (allocator->is_sanitizer)
		return string_format(
			"%s brings a sanitizer's allocator, so sear does not see the allocations "
			"of that process. Build it without -fsanitize.",
			path);
	if (!missed)
		return NULL;
	return string_format(
		"%s has an allocator of its own (%s) that sear cannot follow, so blocks may be missing "
		"or show as leaked. Build it with the system's allocator, or report them with "
		"SEAR_ALLOCATED and SEAR_RELEASED of sear.h.",
		path, missed);
}

void allocator_release(struct allocator *allocator)
{
	free(allocator->entries.items);
}

bool allocator_plan_detour(const struct binary *binary, const struct allocator_entry *entry,
			   struct detour *out)
{
	*out = (struct detour){ entry->address, entry->signature };
	struct cursor code = binary_code_at(binary, entry->address);
	const GElf_Phdr *segment = binary_segment_at(binary, entry->address);
	// A patched page is left read-only.
	return cursor_left(&code) && !(segment->p_flags & PF_W) && !entry->has_neighbour &&
	       x86_64_displace((struct function_code){ code.at, entry->size,
						       entry->address - segment->p_vaddr,
						       cursor_left(&code) },
			       out);
}
