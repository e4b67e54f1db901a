#include "image/symbol/stubs.h"

#include "base/memory.h"
#include "base/text.h"

/* Such as __AArch64ADRPThunk_f. The thunks of C++ and the kernel's __x86_indirect_thunk are the
 * compiler's, and have other names. */
static bool is_lld_thunk(const char *name)
{
	static const char *const architectures[] = {"__AArch64", "__ARMv", "__ARMV", "__Thumb"};

	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		if (text_starts_with(name, architectures[i]))
			return strstr(name, "Thunk_");
	return false;
}

/* An instruction that was moved out of line, to avoid an erratum of the CPU. */
static bool is_erratum_patch(const char *name)
{
	return text_starts_with(name, "__CortexA53843419_") ||
	       text_starts_with(name, "__CortexA8657417_") ||
	       text_starts_with(name, "__erratum_835769_veneer_") ||
	       text_starts_with(name, "e843419@");
}

static bool is_gnu_veneer(const char *name)
{
	return text_starts_with(name, "__") &&
	       (text_ends_with(name, "_veneer") || text_ends_with(name, "_from_arm") ||
		text_ends_with(name, "_from_thumb"));
}

bool symbol_is_stub(const char *name)
{
	if (!name)
		return false;
	if (*name == '.')
		return text_starts_with(name, ".plt");
	if (strpbrk(name, "@$") && (text_ends_with(name, PLT_SUFFIX) ||
				    text_ends_with(name, "$plt") || strstr(name, "$thunk")))
		return true;
	return (name[0] == 'e' || (name[0] == '_' && name[1] == '_')) &&
	       (is_lld_thunk(name) || is_gnu_veneer(name) || is_erratum_patch(name));
}

bool symbol_is_bti_thunk(const char *name)
{
	return name && text_starts_with(name, "__AArch64BTIThunk_");
}
