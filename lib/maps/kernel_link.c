/* Gives a module the addresses of the functions that it imports. */
#include "maps/kernel_load.h"

#include "image/symbol/elf.h"

/* The order is that of trust: a name is taken from the first source that has it. */
enum exporter { BY_VMLINUX = 1, BY_MODULE, BY_NAME_LIST };

struct exported {
	uint32_t key; /* the name's number */
	enum exporter exporter;
	bool ambiguous;
	uint64_t address;
};

static void export(struct kernel *kernel, const char *name, uint64_t address,
		   enum exporter exporter)
{
	uint32_t key = names_intern(&kernel->names, name);
	struct exported *exported = table_add(&kernel->exports, &key, NULL);

	if (!exported->exporter || exporter < exported->exporter)
		*exported = (struct exported){key, exporter, false, address};
	else if (exporter == exported->exporter && address != exported->address)
		exported->ambiguous = true;
}

static void export_globals(struct kernel *kernel, struct kernel_load *load)
{
	struct image *image = load->key.image;
	const struct binary *binary = image_binary(image);
	struct elf_symbols all;

	if (!binary)
		return;
	load_locate(kernel, load);
	for (elf_symbols_open(&all, binary->elf, binary->elf, SHT_SYMTAB);
	     elf_symbols_next(&all);) {
		if (GELF_ST_BIND(all.symbol.st_info) == STB_LOCAL)
			continue;
		if (binary->type != ET_REL)
			export(kernel, all.name, all.place + load->slide, BY_VMLINUX);
		else if (load_address(load, all.place) != MODULE_UNPLACED)
			export(kernel, all.name, load_address(load, all.place), BY_MODULE);
	}
}

static void export_list(struct kernel *kernel, const struct symbol_table *list)
{
	for (size_t i = 0; i < symbol_table_count(list); i++)
		export(kernel, symbol_table_at(list, i)->name, symbol_table_at(list, i)->start,
		       BY_NAME_LIST);
}

static void gather_exports(struct kernel *kernel)
{
	if (!kernel->exports.entry_size)
		kernel->exports = TABLE_OF(struct exported);
	if (!kernel->exporters && !kernel_kallsyms_shift(kernel))
		export_list(kernel, kernel_kallsyms(kernel));
	for (; kernel->exporters < kernel->loads.count; kernel->exporters++) {
		struct kernel_load *load = table_at(&kernel->loads, kernel->exporters);

		export_globals(kernel, load);
		export_list(kernel, load_recorded_symbols(kernel, load));
	}
}

static bool locate_import(void *context, const char *name, uint64_t *address)
{
	const struct kernel *kernel = context;
	uint32_t key = names_find(&kernel->names, name);
	const struct exported *exported = table_find(&kernel->exports, &key);

	if (!exported || exported->ambiguous)
		return false;
	*address = exported->address;
	return true;
}

const struct linked_module *load_link(struct kernel *kernel, struct kernel_load *load)
{
	const struct module_links links = {kernel_nowhere(load->map.first).first, &load->module,
					   locate_import, kernel};

	if (!load->linked.bytes) {
		gather_exports(kernel);
		load->linked = module_link(image_binary(load->key.image), &links);
	}
	return &load->linked;
}
