/*
 * Preloaded, it spoils the FAULT_AT'th call that writes, sizes or syncs a file. FAULT says how:
 * "kill" before the call, "fail" that call, or "full": fail it and all that follow.
 * With "hang-up" it counts the calls that send on a socket instead, and kills before one.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static int fails(bool is_send)
{
    static int calls;
    const char *fault = getenv("FAULT"), note[] = "\nfault\n";
    int at = atoi(getenv("FAULT_AT"));
    if (is_send != (strcmp(fault, "hang-up") == 0))
        return 0;
    int call = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
    if (call < at || (call > at && strcmp(fault, "full") != 0))
        return 0;
    if (write(STDOUT_FILENO, note, sizeof note - 1) < 0 || is_send || strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    errno = ENOSPC;
    return 1;
}

#define SPOIL(is_send, name, ...) \
    return fails(is_send) ? -1 : ((__typeof__(&name))dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t at) { SPOIL(false, pwrite64, file, bytes, count, at); }
int ftruncate64(int file, off64_t length) { SPOIL(false, ftruncate64, file, length); }
int fdatasync(int file) { SPOIL(false, fdatasync, file); }
int fsync(int file) { SPOIL(false, fsync, file); }
ssize_t send(int socket, const void *bytes, size_t count, int flags) { SPOIL(true, send, socket, bytes, count, flags); }
ssize_t writev(int socket, const struct iovec *parts, int count) { SPOIL(true, writev, socket, parts, count); }
