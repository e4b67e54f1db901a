/* QEMU's plugin interface cannot read registers or see exceptions. These internals can; a QEMU
 * built with modules, as Debian's is, exports them. */
#ifndef PLUGIN_INTERNALS_H
#define PLUGIN_INTERNALS_H

#include <stdbool.h>

#include "../../truth/plugin/qemu.h"

struct byte_array {
	uint8_t *data;
	unsigned length;
};

struct byte_array *g_byte_array_new(void);
struct byte_array *g_byte_array_set_size(struct byte_array *array, unsigned length);
unsigned long crc32(unsigned long crc, const void *bytes, unsigned length);

void qemu_plugin_register_vcpu_insn_exec_inline(void *insn, int op, void *counter, uint64_t by);
void *qemu_get_cpu(int index);
int aarch64_cpu_gdb_read_register(void *cpu, struct byte_array *to, int number);
int cpu_memory_rw_debug(void *cpu, uint64_t address, void *to, size_t size, bool writes);
void arm_register_pre_el_change_hook(void *cpu, void (*hook)(void *, void *), void *data);
void arm_register_el_change_hook(void *cpu, void (*hook)(void *, void *), void *data);

#endif
