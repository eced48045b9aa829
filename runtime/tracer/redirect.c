#include "redirect.h"

#include <string.h>

#include "allocations.h"
#include "channel.h"
#include "hooks.h"
#include "libc.h"
#include "next.h"
#include "segments.h"
#include "symbols.h"

// A change to references that are already bound. They are matched by name too, since one address
// may serve several functions.
struct rebinding {
	const char *name;
	const void *from;
	void *to;
};

static void rebind_table(const struct link_map *object, int64_t table_tag, int64_t size_tag,
			 const struct rebinding *change)
{
	const Elf64_Rela *rows = dynamic_address(object, table_tag);
	const Elf64_Sym *symbols = dynamic_address(object, DT_SYMTAB);
	const char *names = dynamic_address(object, DT_STRTAB);
	size_t count = rows ? dynamic_number(object, size_tag) / sizeof(*rows) : 0;
	for (size_t i = 0; i < count; i++) {
		void **slot = (void **)(object->l_addr + rows[i].r_offset);
		size_t symbol = ELF64_R_SYM(rows[i].r_info);
		if (!symbol || (uintptr_t)slot % sizeof(*slot) || *slot != change->from ||
		    strcmp(names + symbols[symbol].st_name, change->name) != 0)
			continue;
		struct dl_phdr_info info;
		if (!segments_find(object, &info) ||
		    !segments_write(&info, slot, &change->to, sizeof(change->to)))
			control->misses_bindings = true;
	}
}

// Newer loaders announce a namespace only after they have bound its references.
static void rebind_namespace(const struct link_map *member, const struct rebinding *change)
{
	while (member->l_prev)
		member = member->l_prev;
	for (; member; member = member->l_next) {
		if (member->l_addr == LIBC(_r_debug)->r_ldbase) // all namespaces share the loader
			continue;
		rebind_table(member, DT_RELA, DT_RELASZ, change);
		rebind_table(member, DT_JMPREL, DT_PLTRELSZ, change);
	}
}

static void redirect(const struct link_map *object, const struct dl_phdr_info *info,
		     size_t namespace_index, const char *name, void *target)
{
	Elf64_Sym *symbol = symbol_find(object, name);
	if (!symbol)
		return;
	const void *original = symbol_address(object, name);
	Elf64_Sym changed = *symbol;
	changed.st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_FUNC);
	changed.st_value = (uintptr_t)target - object->l_addr;
	if (!segments_write(info, symbol, &changed, sizeof(changed)))
		control->misses_bindings = true;
	if (namespace_index)
		rebind_namespace(object, &(struct rebinding){ name, original, target });
}

static bool is_wrapper(const void *function)
{
	for (const struct wrapper *wrapper = __start_wrappers; wrapper < __stop_wrappers; wrapper++)
		if (wrapper->function == function)
			return true;
	return false;
}

// Gives this C library's allocator spare wrappers, if it is not the one that the exported wrappers
// call. That happens when the namespace has a heap of its own, or the program has brought another
// allocator.
static void redirect_allocator(const struct link_map *libc, const struct dl_phdr_info *info,
			       size_t namespace_index)
{
	size_t count;
	struct wrapper *wrappers = allocations_spare_wrappers(namespace_index, &count);
	for (struct wrapper *wrapper = wrappers; count--; wrapper++) {
		void *original = symbol_address(libc, wrapper->name);
		if (is_wrapper(original))
			continue;
		wrapper->next = original;
		redirect(libc, info, namespace_index, wrapper->name, wrapper->function);
	}
}

void redirect_symbols(const struct link_map *object, const struct dl_phdr_info *info,
		      size_t namespace_index)
{
	if (namespace_index) {
		redirect(object, info, namespace_index, "__cyg_profile_func_enter",
			 __cyg_profile_func_enter);
		redirect(object, info, namespace_index, "__cyg_profile_func_exit",
			 __cyg_profile_func_exit);
	}
	for (struct wrapper *wrapper = __start_wrappers;
	     !namespace_index && wrapper < __stop_wrappers; wrapper++) {
		void *next = wrapper->next ?: wrapper_find_next(wrapper);
		if (next && symbol_address(object, wrapper->name) == next)
			redirect(object, info, 0, wrapper->name, wrapper->function);
	}
	if (is_libc(object))
		redirect_allocator(object, info, namespace_index);
}
