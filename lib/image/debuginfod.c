#include "image/debuginfod.h"

#include "base/error.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
#define FUNCTION(servers, name) ((__typeof__(name) *)dlsym((servers)->library, #name))

bool debuginfod_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls;
}

static bool is_connected(struct debuginfod *servers)
{
	if (servers->tried || !debuginfod_is_wanted())
		return servers->client;
	servers->tried = true;
#ifdef STATIC_BUILD
	remark_once("DEBUGINFOD_URLS is set, but a static build cannot load " LIBRARY);
#else
	servers->library = dlopen(LIBRARY, RTLD_LAZY);
	if (servers->library)
		servers->client = FUNCTION(servers, debuginfod_begin)();
	else
		remark_once("DEBUGINFOD_URLS is set, but " LIBRARY " is not installed");
#endif
	return servers->client;
}

char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_file file, const char *build_id)
{
	__typeof__(debuginfod_find_executable) *find;
	char *path = NULL;
	int fd;

	if (!is_connected(servers))
		return NULL;
	find = file == DEBUGINFOD_EXECUTABLE ? FUNCTION(servers, debuginfod_find_executable)
					     : FUNCTION(servers, debuginfod_find_debuginfo);
	fd = find(servers->client, (const unsigned char *)build_id, 0, &path);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}

/* The library stays loaded: what it has set up is not all undone by dlclose(). */
void debuginfod_close(struct debuginfod *servers)
{
	if (servers->client)
		FUNCTION(servers, debuginfod_end)(servers->client);
	*servers = (struct debuginfod){0};
}
