/* Preloaded, keeps a server on 127.0.0.1. Debian's debuginfod has no option for its address. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int bind(int fd, __CONST_SOCKADDR_ARG wanted, socklen_t size)
{
	static const struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
	const void *address = wanted.__sockaddr__;
	struct sockaddr_in6 six;
	struct sockaddr_in four;

	if (wanted.__sockaddr__->sa_family == AF_INET6) {
		six = *wanted.__sockaddr_in6__;
		six.sin6_addr = mapped;
		address = &six;
	} else if (wanted.__sockaddr__->sa_family == AF_INET) {
		four = *wanted.__sockaddr_in__;
		four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		address = &four;
	}
	return (int)syscall(SYS_bind, fd, address, size);
}
