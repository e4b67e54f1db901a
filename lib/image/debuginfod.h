/* Files from the servers in DEBUGINFOD_URLS. The client library is loaded on first use, since it
 * and the libraries under it take longer to start than a small recording takes to decode. */
#ifndef IMAGE_DEBUGINFOD_H
#define IMAGE_DEBUGINFOD_H

#include <stdbool.h>

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUGINFO };

/* A zeroed struct is not yet connected. */
struct debuginfod {
	bool tried;
	void *library;
	struct debuginfod_client *client;
};

bool debuginfod_is_wanted(void);

/* The path of the file in the client's cache, to be freed; or NULL. */
char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_file file, const char *build_id);

void debuginfod_close(struct debuginfod *servers);

#endif
