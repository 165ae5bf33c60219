/*
 * Preloaded, it spoils the FAULT_AT'th call that writes, sizes or syncs a file. FAULT says how:
 * "kill" before the call, "fail" that call, or "full": fail it and all that follow.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fails(void)
{
    static int calls;
    const char *fault = getenv("FAULT"), note[] = "\nfault\n";
    int at = atoi(getenv("FAULT_AT"));
    if (++calls < at || (calls > at && strcmp(fault, "full") != 0))
        return 0;
    if (write(STDOUT_FILENO, note, sizeof note - 1) < 0 || strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    errno = ENOSPC;
    return 1;
}

#define SPOIL(name, ...) return fails() ? -1 : ((__typeof__(&name))dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t at) { SPOIL(pwrite64, file, bytes, count, at); }
int ftruncate64(int file, off64_t length) { SPOIL(ftruncate64, file, length); }
int fdatasync(int file) { SPOIL(fdatasync, file); }
int fsync(int file) { SPOIL(fsync, file); }
