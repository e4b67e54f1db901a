#include "record/atoms.h"

int atoms_read(const struct record *record, struct atoms_record *entry, struct error *error)
{
	entry->path = field_text(record, "path");
	entry->build_id = field_build_id(record, "build_id");
	entry->kind = field_text_or(record, "kind", NULL);
	entry->vaddr = field_address(record, "vaddr");
	entry->thumb = field_flag(record, "thumb");
	entry->has_kernel_start = field_find(record, "kernel_start") != NULL;
	entry->kernel_start = field_address_or(record, "kernel_start", 0);
	entry->atoms = field_text(record, "atoms");
	entry->count = field_number(record, "count");
	if (entry->atoms[strspn(entry->atoms, "EN")])
		record_reject(record, "atoms", "a string of E and N");
	return record_check(record, error);
}

void atoms_write(struct writer *writer, const struct atoms_record *entry)
{
	writer_begin(writer, "atoms");
	write_text(writer, "path", entry->path);
	write_text(writer, "build_id", entry->build_id);
	write_text(writer, "kind", entry->kind);
	write_address(writer, "vaddr", entry->vaddr);
	write_flag(writer, "thumb", entry->thumb);
	if (entry->has_kernel_start)
		write_address(writer, "kernel_start", entry->kernel_start);
	write_text(writer, "atoms", entry->atoms);
	write_number(writer, "count", entry->count);
	writer_end(writer);
}
