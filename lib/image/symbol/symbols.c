#include "image/symbol/symbols.h"

#include "base/names.h"
#include "base/text.h"
#include "image/binary.h"
#include "image/symbol/elf.h"
#include "image/symbol/lists.h"
#include "image/symbol/plt.h"
#include "image/symbol/stubs.h"
#include "image/unpack.h"

/* Ranks, above those of PLT entries. */
enum { RANK_DEFINED = 2, RANK_VISIBLE = 2, RANK_FUNCTION = 4 };

struct image_symbols {
	struct image *key;
	struct symbol_table *table;
	struct binary *mini_debug_info; /* holds some of the names */
};

struct recorded {
	uint64_t key; /* the path's number */
	struct symbol_table *by_offset, *by_address;
	bool has_bias;
	uint64_t bias; /* link-time address less offset */
};

struct jit_symbols {
	int32_t key;
	struct symbol_table *table;
};

struct symbols {
	struct images *images;
	struct table of_images, recorded, of_jits;
	struct names paths;
	const struct symbol_table *kallsyms;
	struct symbol_table *saved_kallsyms;
	bool sought_kallsyms;
};

struct symbols *symbols_new(struct images *images)
{
	struct symbols *symbols = must_calloc(1, sizeof *symbols);

	symbols->images = images;
	symbols->of_images = TABLE_OF(struct image_symbols);
	symbols->recorded = TABLE_OF(struct recorded);
	symbols->of_jits = TABLE_OF(struct jit_symbols);
	return symbols;
}

static void free_image_symbols(struct image_symbols *own)
{
	symbol_table_free(own->table);
	binary_free(own->mini_debug_info);
}

void symbols_release_unused(struct symbols *symbols)
{
	struct table kept = TABLE_OF(struct image_symbols);

	TABLE_EACH (struct image_symbols, own, &symbols->of_images) {
		if (image_is_unused(own->key))
			free_image_symbols(own);
		else
			*(struct image_symbols *)table_add(&kept, (const void *)&own->key, NULL) =
				*own;
	}
	table_free(&symbols->of_images);
	symbols->of_images = kept;
}

void symbols_forget_jits(struct symbols *symbols)
{
	TABLE_EACH (struct jit_symbols, jit, &symbols->of_jits)
		symbol_table_free(jit->table);
	table_free(&symbols->of_jits);
}

void symbols_free(struct symbols *symbols)
{
	TABLE_EACH (struct image_symbols, own, &symbols->of_images)
		free_image_symbols(own);
	TABLE_EACH (struct recorded, recorded, &symbols->recorded) {
		symbol_table_free(recorded->by_offset);
		symbol_table_free(recorded->by_address);
	}
	symbols_forget_jits(symbols);
	table_free(&symbols->of_images);
	table_free(&symbols->recorded);
	names_free(&symbols->paths);
	symbol_table_free(symbols->saved_kallsyms);
	free(symbols);
}

/* perf puts the anchor's name after the kernel's. */
static const char *plain_path(const char *path)
{
	return text_starts_with(path, KERNEL_PATH) ? KERNEL_PATH : path;
}

int symbols_read(struct symbols *symbols, const struct record *record, struct error *error)
{
	const bool by_offset = field_find(record, "offset") || !field_find(record, "addr");
	const uint64_t key = names_intern(&symbols->paths, plain_path(field_text(record, "path")));
	const char *name = field_text(record, "name");
	struct symbol symbol = {.start = field_address(record, by_offset ? "offset" : "addr"),
				.size = field_number_or(record, "size", 0)};
	struct recorded *recorded = table_add(&symbols->recorded, &key, NULL);
	struct symbol_table **table = by_offset ? &recorded->by_offset : &recorded->by_address;

	if (by_offset && field_find(record, "vaddr")) {
		recorded->has_bias = true;
		recorded->bias = field_address(record, "vaddr") - symbol.start;
	}
	if (record_check(record, error))
		return -1;
	*table = *table ? *table : symbol_table_new();
	symbol.name = symbol_table_keep(*table, name, strlen(name));
	symbol.open = !symbol.size;
	symbol.size = symbol.open ? UINT64_MAX : symbol.size;
	symbol_table_add(*table, symbol);
	return 0;
}

static const struct recorded *recorded_for(struct symbols *symbols, const char *path)
{
	static const struct recorded nothing;
	const uint64_t key =
		symbols->recorded.count ? names_find(&symbols->paths, plain_path(path)) : 0;

	return key ? table_find(&symbols->recorded, &key) : &nothing;
}

const struct symbol_table *symbols_by_offset(struct symbols *symbols, const char *path)
{
	return symbol_table_sort(recorded_for(symbols, path)->by_offset);
}

const struct symbol_table *symbols_by_address(struct symbols *symbols, const char *path)
{
	return symbol_table_sort(recorded_for(symbols, path)->by_address);
}

bool symbols_recorded_vaddr(struct symbols *symbols, const char *path, uint64_t offset,
			    uint64_t *vaddr)
{
	const struct recorded *recorded = recorded_for(symbols, path);

	if (recorded->has_bias)
		*vaddr = offset + recorded->bias;
	return recorded->has_bias;
}

/* Only in .symtab is a version part of a name, as in "memcpy@@GLIBC_2.17". The names that JIT
 * compilers give are free text, in which an @ is no such thing. */
static const char *version_in(const char *name)
{
	static const char linker_characters[] =
		"@_.$-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	const char *at = strchr(name, '@');

	return at && !name[strspn(name, linker_characters)] ? at : NULL;
}

static void add_elf_symbols(struct image_symbols *own, struct symbol_table *resolvers, Elf *elf,
			    uint32_t table_type)
{
	struct elf_symbols all;

	for (elf_symbols_open(&all, elf, image_elf(own->key), table_type);
	     elf_symbols_next(&all);) {
		const int type = GELF_ST_TYPE(all.symbol.st_info);
		const char *version = table_type == SHT_SYMTAB ? version_in(all.name) : NULL;
		struct symbol symbol = {
			.start = all.place,
			.size = all.symbol.st_size ? all.symbol.st_size : all.room,
			.name = all.name,
			/* None is exported, and reading each name is most of the cost. */
			.stub = table_type == SHT_SYMTAB && symbol_is_stub(all.name),
			.open = !all.symbol.st_size,
			.weak = GELF_ST_BIND(all.symbol.st_info) == STB_WEAK,
			.rank = RANK_DEFINED + (type != STT_NOTYPE ? RANK_FUNCTION : 0) +
				(GELF_ST_BIND(all.symbol.st_info) != STB_LOCAL ? RANK_VISIBLE : 0),
		};

		if (version && version != all.name)
			symbol.name = symbol_table_keep(own->table, all.name,
							(size_t)(version - all.name));
		if (type == STT_GNU_IFUNC)
			symbol_table_add(resolvers, symbol);
		if (all.room &&
		    (all.relocatable || image_offset(own->key, all.place, &symbol.start)))
			symbol_table_add(own->table, symbol);
	}
}

/* .gnu_debugdata is a compressed ELF file with the functions that .dynsym lacks. */
static Elf *open_mini_debug_info(struct image_symbols *own)
{
	const Elf_Data *data = binary_section_data(image_elf(own->key), ".gnu_debugdata");
	struct buffer bytes = {0};
	struct error error;

	if (!data)
		return NULL;
	if (unpack(data->d_buf, data->d_size, &bytes, &error)) {
		remark("%s: .gnu_debugdata: %s", image_name(own->key)->file, error.message);
		buffer_free(&bytes);
		return NULL;
	}
	own->mini_debug_info = binary_from_buffer(&bytes);
	return own->mini_debug_info->elf;
}

static Elf *with_symtab(struct image *image)
{
	const struct binary *binary = image_binary(image);

	return binary && binary->has_symtab ? binary->elf : image_symbol_elf(image);
}

static void read_image(struct image_symbols *own)
{
	struct symbol_table *resolvers = symbol_table_new();
	size_t segment_count;

	own->table = symbol_table_new();
	image_segments(own->key, &segment_count);
	if (segment_count)
		add_elf_symbols(own, resolvers, with_symtab(own->key), SHT_SYMTAB);
	if (!symbol_table_count(own->table)) {
		add_elf_symbols(own, resolvers, open_mini_debug_info(own), SHT_SYMTAB);
		add_elf_symbols(own, resolvers, image_elf(own->key), SHT_DYNSYM);
	}
	plt_add_symbols(own->table, own->key, symbol_table_sort(resolvers));
	symbol_table_sort(own->table);
	symbol_table_free(resolvers);
}

const struct symbol_table *symbols_of(struct symbols *symbols, struct image *image)
{
	struct image_symbols *own = table_add(&symbols->of_images, (const void *)&image, NULL);

	if (!own->table)
		read_image(own);
	if (symbol_table_count(own->table))
		return own->table;
	return symbols_by_offset(symbols, image_name(image)->path);
}

/* Frees the path, which may be NULL. */
static struct symbol_table *read_found_list(enum symbol_list list, char *path)
{
	struct error error;
	struct symbol_table *table = path ? symbol_list_read(list, path, &error) : NULL;

	if (path && !table)
		remark("%s", error.message);
	free(path);
	return table;
}

void symbols_use_kallsyms(struct symbols *symbols, const struct symbol_table *kallsyms)
{
	symbols->kallsyms = kallsyms;
}

const struct symbol_table *symbols_kallsyms(struct symbols *symbols, struct image *kernel)
{
	if (!symbols->kallsyms && kernel && !symbols->sought_kallsyms) {
		symbols->sought_kallsyms = true;
		symbols->saved_kallsyms = read_found_list(LIST_KALLSYMS, image_kallsyms(kernel));
		symbols->kallsyms = symbols->saved_kallsyms;
	}
	return symbols->kallsyms;
}

const struct symbol_table *symbols_of_jit(struct symbols *symbols, int32_t pid)
{
	bool added;
	struct jit_symbols *jit = table_add(&symbols->of_jits, &pid, &added);

	if (added) {
		char *path = must_asprintf("/tmp/perf-%d.map", pid);

		jit->table =
			read_found_list(LIST_PERF_MAP, images_find_file(symbols->images, path));
		free(path);
	}
	return jit->table;
}

bool symbols_anchor(struct image *image, const char *anchor, uint64_t *vaddr)
{
	Elf *elf = image_elf(image);
	struct elf_symbols all;
	GElf_Shdr header;

	if (!elf)
		return false;
	if (*anchor != '.') {
		for (elf_symbols_open(&all, with_symtab(image), elf, SHT_SYMTAB);
		     elf_symbols_next(&all);) {
			*vaddr = all.place;
			if (strcmp(all.name, anchor) == 0)
				return true;
		}
	}
	/* Without symbols: _text is the start of .head.text, and _stext that of .text. */
	if (!(strcmp(anchor, "_text") == 0 && binary_section(elf, ".head.text", &header)) &&
	    !binary_section(elf, ".text", &header))
		return false;
	*vaddr = header.sh_addr;
	return true;
}
