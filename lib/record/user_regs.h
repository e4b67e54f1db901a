/* The user_regs field of a sample: the registers of the thread's user code, by perf's names. */
#ifndef RECORD_USER_REGS_H
#define RECORD_USER_REGS_H

#include "base/bytes.h"
#include "record/writer.h"

/* Registers go by their DWARF numbers. AArch64's PC has none, and takes the one after SP. */
enum { USER_REG_LIMIT = 33, USER_REG_A64_LR = 30 };

struct user_arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t pc, sp, frame_pointer;
	struct {
		const char *name;
		uint8_t perf_bit;
	} regs[USER_REG_LIMIT];
};

struct user_regs {
	const struct user_arch *arch;
	uint64_t known; /* a bit for each */
	uint64_t values[USER_REG_LIMIT];
};

/* By the name that `uname -m` gives, which may be NULL. NULL unless its stacks can be unwound. */
const struct user_arch *user_arch_named(const char *name);

/* `words` has a value for each bit of perf's sample_regs_user. */
void user_regs_write(struct writer *out, const struct user_arch *arch, uint64_t mask,
		     struct cursor words);

/* False if the sample has none. */
bool user_regs_read(const struct record *sample, struct user_regs *regs);

static inline bool user_regs_has(const struct user_regs *regs, uint64_t number)
{
	return number < USER_REG_LIMIT && regs->known >> number & 1;
}

static inline void user_regs_set(struct user_regs *regs, unsigned number, uint64_t value)
{
	regs->known |= UINT64_C(1) << number;
	regs->values[number] = value;
}

#endif
