#include "split/perf/symbols.h"

#include "base/number.h"

static void begin_symbol(struct writer *out, const char *path, const char *name, uint64_t size)
{
	writer_begin(out, "symbol");
	write_text(out, "path", path);
	write_text(out, "name", name);
	write_nonzero(out, "size", size);
}

void perf_symbol_write_at(struct writer *out, const char *path, const char *name, uint64_t addr,
			  uint64_t size)
{
	begin_symbol(out, path, name, size);
	write_address(out, "addr", addr);
	writer_end(out);
}

uint64_t perf_module_text(const struct perf_binary *module, uint64_t map_addr)
{
	if (module->type != PERF_FILE_MODULE || module->offset == PERF_NO_OFFSET)
		return 0;
	return map_addr + module->offset - module->min_vaddr;
}

/* Names that simpleperf took from kallsyms are at run-time addresses already. */
static uint64_t module_address(const struct perf_binary *module, uint64_t vaddr)
{
	uint64_t text = perf_module_text(module, module->map_addr);

	if (vaddr - module->map_addr < module->map_size)
		return vaddr;
	return vaddr + (text ? text : module->map_addr - module->min_vaddr);
}

/* Where no offset was recorded, min_vaddr is at the start of the executable map. */
static uint64_t file_offset(const struct perf_binary *file, uint64_t vaddr)
{
	if (file->type != PERF_FILE_ELF)
		return vaddr;
	return vaddr - file->min_vaddr +
	       (file->offset == PERF_NO_OFFSET ? file->map_offset : file->offset);
}

void perf_symbols_write_files(struct writer *out, const struct perf_binaries *binaries)
{
	VEC_EACH (symbol, &binaries->symbols) {
		const struct perf_binary *binary = table_at(&binaries->table, symbol->binary);

		begin_symbol(out, names_text(&binaries->names, binary->key), symbol->name,
			     symbol->size);
		if (binary->type == PERF_FILE_MODULE) {
			write_address(out, "addr", module_address(binary, symbol->vaddr));
		} else if (binary->jit || binary->type == PERF_FILE_KERNEL ||
			   binary->type == PERF_FILE_SYMBOL_MAP) {
			write_address(out, "addr", symbol->vaddr);
		} else {
			write_address(out, "offset", file_offset(binary, symbol->vaddr));
			write_address(out, "vaddr", symbol->vaddr);
		}
		writer_end(out);
	}
}

/* "ffff800008010000 T name\t[module]". Hidden addresses are zeros. */
static void write_kallsyms_line(struct writer *out, char *line)
{
	const char *address = strsep(&line, " ");
	const char *kind = strsep(&line, " ");
	const char *name = strsep(&line, " \t\r");
	uint64_t addr;

	if (name && *name && *name != '$' && *kind && strchr("TtWw", *kind) &&
	    text_to_hex(address, strlen(address), &addr) && addr)
		perf_symbol_write_at(out, PERF_KERNEL_PATH, name, addr, 0);
}

void perf_symbols_write_kallsyms(struct writer *out, struct perf_binaries *binaries)
{
	for (char *rest = buffer_text(&binaries->kallsyms); rest;)
		write_kallsyms_line(out, strsep(&rest, "\n"));
}
