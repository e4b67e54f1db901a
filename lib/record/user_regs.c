#include "record/user_regs.h"

#include <elf.h>

#define X(number) {"x" #number, number}

/* clang-format off */
static const struct user_arch aarch64 = {
	"aarch64", EM_AARCH64, .pc = 32, .sp = 31, .frame_pointer = 29,
	{X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13),
	 X(14), X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26),
	 X(27), X(28), X(29), {"lr", 30}, {"sp", 31}, {"pc", 32}},
};

static const struct user_arch x86_64 = {
	"x86_64", EM_X86_64, .pc = 16, .sp = 7, .frame_pointer = 6,
	{{"ax", 0}, {"dx", 3}, {"cx", 2}, {"bx", 1}, {"si", 4}, {"di", 5}, {"bp", 6}, {"sp", 7},
	 {"r8", 16}, {"r9", 17}, {"r10", 18}, {"r11", 19}, {"r12", 20}, {"r13", 21}, {"r14", 22},
	 {"r15", 23}, {"ip", 8}},
};
/* clang-format on */

const struct user_arch *user_arch_named(const char *name)
{
	if (!name)
		return NULL;
	if (strcmp(name, aarch64.name) == 0 || strcmp(name, "arm64") == 0)
		return &aarch64;
	return strcmp(name, x86_64.name) == 0 ? &x86_64 : NULL;
}

void user_regs_write(struct writer *out, const struct user_arch *arch, uint64_t mask,
		     struct cursor words)
{
	write_object(out, "user_regs");
	for (size_t i = 0; i < USER_REG_LIMIT && arch->regs[i].name; i++) {
		uint64_t bit = UINT64_C(1) << arch->regs[i].perf_bit;
		size_t at = 8 * (size_t)__builtin_popcountll(mask & (bit - 1));

		if (mask & bit && at + 8 <= words.left)
			write_address(out, arch->regs[i].name, load_u64(words.at + at));
	}
	write_object_end(out);
}

bool user_regs_read(const struct record *sample, struct user_regs *regs)
{
	const struct value *field = field_find(sample, "user_regs");
	struct record object;

	if (!field)
		return false;
	object = value_object(sample, "user_regs", field);
	regs->arch = field_find(&object, "ip") ? &x86_64 : &aarch64;
	regs->known = 0;
	for (unsigned i = 0; i < USER_REG_LIMIT && regs->arch->regs[i].name; i++)
		if (field_find(&object, regs->arch->regs[i].name))
			user_regs_set(regs, i, field_address(&object, regs->arch->regs[i].name));
	return true;
}
