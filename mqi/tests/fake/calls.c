/* What all calls share: handles, structures and injected faults. */
#include "fake.h"

#include <signal.h>

static struct connection *connections[1 << 16];
static MQHCONN last_handle;

struct connection *connection_of(MQHCONN handle)
{
    return handle > 0 && handle < (MQHCONN)COUNT(connections) ? connections[handle] : NULL;
}

/* No handle is used twice. */
MQHCONN add_connection(struct connection *connection)
{
    MQHCONN handle = __atomic_add_fetch(&last_handle, 1, __ATOMIC_RELAXED);
    if (handle == COUNT(connections))
        abort();
    connections[handle] = connection;
    return handle;
}

void remove_connection(MQHCONN handle)
{
    close(connections[handle]->file);
    free(connections[handle]);
    connections[handle] = NULL;
}

void text_of(char *text, const MQCHAR *field, size_t length)
{
    length = strnlen(field, length);
    while (length && field[length - 1] == ' ')
        length--;
    memcpy(text, field, length);
    text[length] = 0;
}

void pad(MQCHAR *field, size_t length, const char *text)
{
    memset(field, ' ', length);
    memcpy(field, text, strnlen(text, length));
}

/* Copies as much as the structure's version has, and returns that length; 0 if it is bad.
   `lengths` has one for each version, and then 0. */
size_t read_structure(void *whole, const void *given, const char *id, const size_t *lengths)
{
    MQLONG version, latest = 0;
    while (lengths[latest])
        latest++;
    if (!given || memcmp(given, id, 4))
        return 0;
    memcpy(&version, (const char *)given + 4, sizeof version);
    if (version < 1 || version > latest)
        return 0;
    memcpy(whole, given, lengths[version - 1]);
    return lengths[version - 1];
}

bool has_several(MQLONG options, MQLONG mask) { return __builtin_popcount(options & mask) > 1; }

/* The option has one value for every call. */
bool is_quiescing(struct manager *manager, MQLONG options)
{
    return options & MQOO_FAIL_IF_QUIESCING && manager->status[0] == 'Q';
}

void note_violation(struct manager *manager, const char *text)
{
    if (!manager->violation[0])
        snprintf(manager->violation, sizeof manager->violation, "%s", text);
}

static void answer(struct call *call, MQLONG reason)
{
    static const MQLONG warnings[] = {MQRC_ALREADY_CONNECTED, MQRC_PRIORITY_EXCEEDS_MAXIMUM,
                                      MQRC_SELECTOR_NOT_FOR_TYPE, MQRC_TRUNCATED_MSG_ACCEPTED,
                                      MQRC_TRUNCATED_MSG_FAILED, MQRC_INCONSISTENT_CCSIDS,
                                      MQRC_INCONSISTENT_ENCODINGS};
    *call->reason = reason;
    *call->code = reason ? MQCC_FAILED : MQCC_OK;
    for (size_t i = 0; reason && i < COUNT(warnings); i++)
        if (reason == warnings[i])
            *call->code = MQCC_WARNING;
}

static void break_connection(struct connection *connection)
{
    if (connection && connection->client) {
        release(connection->manager, connection->client);
        connection->client = NULL;
    }
}

/* Returns whether the call has now failed. */
bool inject(struct call *call, bool is_after)
{
    struct fault *fault = &call->manager->fault;
    if (!is_after) {
        if (!fault->times || getpid() == call->manager->administrator)
            return false;
        if ((fault->calls[0] && !strstr(fault->calls, call->name)) || fault->skip-- > 0)
            return false;
        fault->times--;
        call->fails_after = fault->is_after;
    }
    if (call->fails_after != is_after)
        return false;
    if (fault->kills || fault->hangs) {
        unlock(call->manager);
        if (fault->kills)
            raise(SIGKILL);
        for (;;)
            pause();
    }
    if (fault->reason == MQRC_CONNECTION_BROKEN || fault->reason == MQRC_CALL_INTERRUPTED)
        break_connection(call->connection);
    if (fault->reason == MQRC_BACKED_OUT && call->connection)
        end_work(call->manager, call->connection->client, false);
    answer(call, fault->reason);
    if (fault->is_warning)
        *call->code = MQCC_WARNING;
    return true;
}

static void let_go(struct call *call)
{
    unlock(call->manager);
    pthread_mutex_unlock(&call->connection->in_call);
}

/* Returns false if the call is over, and has its answer. */
bool enter(struct call *call, MQHCONN handle)
{
    struct connection *connection = call->connection = connection_of(handle);
    bool is_shared = connection && connection->sharing;
    if (!connection || (!is_shared && !pthread_equal(connection->thread, pthread_self())))
        return answer(call, MQRC_HCONN_ERROR), false;
    if (connection->sharing != MQCNO_HANDLE_SHARE_NO_BLOCK)
        pthread_mutex_lock(&connection->in_call);
    else if (pthread_mutex_trylock(&connection->in_call))
        return answer(call, MQRC_CALL_IN_PROGRESS), false;
    lock(call->manager = connection->manager);
    if (connection->is_foreign && call->manager->status[0] == 'S')
        break_connection(connection);
    if (!connection->client)
        answer(call, MQRC_CONNECTION_BROKEN);
    else if (!inject(call, false))
        return true;
    let_go(call);
    return false;
}

void leave(struct call *call, MQLONG reason)
{
    answer(call, reason);
    inject(call, true);
    let_go(call);
}

/* A loader may demand all 26 calls. */
#define UNSUPPORTED(name)                                              \
    EXPORT void unsupported_##name(void) __asm__(#name);               \
    void unsupported_##name(void)                                      \
    {                                                                  \
        fputs("the fake queue manager has no " #name "\n", stderr);    \
        abort();                                                       \
    }
UNSUPPORTED(MQBEGIN) UNSUPPORTED(MQBUFMH) UNSUPPORTED(MQCB) UNSUPPORTED(MQCRTMH) UNSUPPORTED(MQCTL)
UNSUPPORTED(MQDLTMH) UNSUPPORTED(MQDLTMP) UNSUPPORTED(MQINQMP) UNSUPPORTED(MQMHBUF) UNSUPPORTED(MQSET)
UNSUPPORTED(MQSETMP) UNSUPPORTED(MQSTAT) UNSUPPORTED(MQSUBRQ) UNSUPPORTED(MQXCNVC)
