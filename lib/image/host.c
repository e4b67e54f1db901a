#include "image/host.h"

#include "base/text.h"
#include "record/record.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

enum { NOTES_LIMIT = 1 << 16 };

bool host_runs_kernel(const char *arch, const char *release)
{
	struct utsname host;

	return arch && release && uname(&host) == 0 && strcmp(arch, host.machine) == 0 &&
	       strcmp(release, host.release) == 0;
}

bool host_kernel_has_build_id(const char *build_id)
{
	struct buffer notes = {0};
	struct error ignored;
	bool found = false;

	if (!file_read_all("/sys/kernel/notes", NOTES_LIMIT, &notes, &ignored)) {
		char *digits = must_malloc(2 * notes.size + 1);

		text_from_bytes(digits, notes.bytes, notes.size);
		found = memmem(digits, 2 * notes.size, build_id, build_id_length(build_id));
		free(digits);
	}
	buffer_free(&notes);
	return found;
}

/* The kernel maps the whole file, which ends with its section headers. */
struct binary *host_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the address is given */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct buffer bytes = {0};
	struct binary *vdso;

	if (!header)
		return NULL;
	buffer_append(&bytes, header,
		      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	vdso = binary_from_buffer(&bytes);
	vdso->path = must_strdup(VDSO_PATH);
	return vdso;
}
