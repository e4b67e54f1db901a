/* Which file the guest's code comes from. The caller holds the process's lock.
 * A place is a binary's number << 40 | a file offset. */
#ifndef PLUGIN_MAPS_H
#define PLUGIN_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Logs the mapping for `pid` the first time that code runs from it. */
uint64_t maps_locate(uint32_t pid, uint64_t guest, char *host);

/* Returns whether any code had run there. */
bool maps_forget(uint64_t guest, uint64_t size);

void *maps_host_address(uint64_t guest);

/* Lines of "P number path". */
void maps_print_binaries(FILE *out);

#endif
