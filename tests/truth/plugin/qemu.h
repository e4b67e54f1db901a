/* The part of QEMU's plugin interface (version 1) used here; Debian ships no header for it. */
#ifndef PLUGIN_QEMU_H
#define PLUGIN_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void syscall_callback(uint64_t id, unsigned vcpu, int64_t number, uint64_t, uint64_t,
			      uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
typedef void syscall_return_callback(uint64_t id, unsigned vcpu, int64_t number, int64_t result);

size_t qemu_plugin_tb_n_insns(const void *tb);
uint64_t qemu_plugin_tb_vaddr(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
const void *qemu_plugin_insn_data(const void *insn);
void *qemu_plugin_insn_haddr(const void *insn);
void qemu_plugin_register_vcpu_init_cb(uint64_t id, void (*cb)(uint64_t, unsigned));
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*cb)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, void (*cb)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_mem_cb(void *insn, void (*cb)(unsigned, uint32_t, uint64_t, void *),
				      int flags, int directions, void *data);
bool qemu_plugin_mem_is_store(uint32_t info);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, syscall_callback *cb);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, syscall_return_callback *cb);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*cb)(uint64_t, void *), void *data);

#endif
