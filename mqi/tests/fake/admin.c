/* The tests' way in: a little MQSC, and the commands of README.md. */
#include "fake.h"

/* What stands in `KEY(...)`, without its quotes. */
static bool text(const char *line, const char *key, char *into, size_t size)
{
    char start[32];
    snprintf(start, sizeof start, " %s(", key);
    const char *value = strstr(line, start);
    if (!value)
        return false;
    value += strlen(start);
    bool is_quoted = *value == '\'';
    value += is_quoted;
    snprintf(into, size, "%.*s", (int)strcspn(value, is_quoted ? "'" : ")"), value);
    return true;
}

#define TEXT(key, field) text(line, key, field, sizeof(field))

static void number(const char *line, const char *key, MQLONG *into)
{
    char digits[16];
    if (TEXT(key, digits))
        *into = atoi(digits);
}

static void choice(const char *line, const char *key, const char *yes, bool *into)
{
    char word[16];
    if (TEXT(key, word))
        *into = !strcmp(word, yes);
}

static bool starts(const char *line, const char *start) { return !strncmp(line, start, strlen(start)); }

static void alter_manager(struct manager *manager, const char *line)
{
    TEXT("DEADQ", manager->dead_letter_queue);
    TEXT("STATUS", manager->status);
    TEXT("CHANNEL", manager->channel);
    TEXT("USER", manager->user);
    TEXT("PASSWORD", manager->password);
    TEXT("SSLCIPH", manager->cipher);
    TEXT("SSLKEYR", manager->key_repository);
    choice(line, "RFHCHECK", "NO", &manager->takes_any_header);
    number(line, "MAXMSGL", &manager->max_length);
    number(line, "CHLMAXML", &manager->channel_max_length);
    number(line, "MAXUMSGS", &manager->max_uncommitted);
    number(line, "MAXHANDS", &manager->max_handles);
    number(line, "MAXWAIT", &manager->max_wait);
}

static void alter_queue(struct queue *queue, const char *line)
{
    bool is_persistent = queue->persistence;
    TEXT("TARGET", queue->target);
    TEXT("TOPICSTR", queue->target);
    TEXT("BOQNAME", queue->backout_queue);
    TEXT("STREAMQ", queue->stream_queue);
    choice(line, "STRMQOS", "MUSTDUP", &queue->must_duplicate);
    number(line, "MAXDEPTH", &queue->max_depth);
    number(line, "MAXMSGL", &queue->max_length);
    number(line, "BOTHRESH", &queue->backout_threshold);
    number(line, "DEFPRTY", &queue->priority);
    choice(line, "DEFPSIST", "YES", &is_persistent);
    choice(line, "PUT", "DISABLED", &queue->refuses_puts);
    choice(line, "GET", "DISABLED", &queue->refuses_gets);
    queue->persistence = is_persistent;
    if (strstr(line, "AUTHADD(ALL)"))
        queue->denied = 0;
    if (strstr(line, "AUTHRMV("))
        queue->denied |= strstr(line, "(SETALL)") ? MQOO_SET_ALL_CONTEXT
            : strstr(line, "(INQ)")               ? MQOO_INQUIRE
                                                  : MQOO_OUTPUT;
}

static bool manage_object(struct manager *manager, const char *line, char *answer, size_t size)
{
    char name[NAME];
    enum kind kind = TEXT("QLOCAL", name) || TEXT("PROFILE", name) ? LOCAL
        : TEXT("QALIAS", name) ? (strstr(line, "TARGTYPE(TOPIC)") ? TOPIC_ALIAS : ALIAS)
        : TEXT("TOPIC", name)  ? TOPIC
                               : DELETED;
    int at = kind == DELETED ? -1 : find_queue(manager, name, kind == TOPIC);
    if (at < 0 && kind != DELETED && starts(line, "DEFINE ") && manager->queue_count < MAX_QUEUES) {
        at = manager->queue_count++;
        manager->queues[at] = (struct queue){.kind = kind, .max_depth = 5000, .max_length = 4 << 20};
        strcpy(manager->queues[at].name, name);
    }
    if (at < 0)
        return false;
    if (starts(line, "DELETE "))
        manager->queues[at].kind = DELETED;
    else if (starts(line, "DISPLAY "))
        snprintf(answer, size, "%d", (int)manager->queues[at].depth);
    else
        alter_queue(&manager->queues[at], line);
    return true;
}

static void arm(struct fault *fault, const char *line)
{
    *fault = (struct fault){.times = 1};
    TEXT("CALLS", fault->calls);
    number(line, "SKIP", &fault->skip);
    number(line, "TIMES", &fault->times);
    number(line, "REASON", &fault->reason);
    fault->is_after = strstr(line, " AFTER");
    fault->is_warning = strstr(line, " WARNING");
    fault->kills = strstr(line, " KILL");
    fault->hangs = strstr(line, " HANG");
}

/* Returns whether it understood the line. */
EXPORT bool fake_command(const char *manager_name, const char *line, char *answer, size_t size)
{
    struct manager *manager = map_manager(manager_name, starts(line, "CREATE QMGR"));
    bool is_understood = true;
    snprintf(answer, size, "%s", "");
    if (!manager)
        return false;
    lock(manager);
    release_the_dead(manager);
    if (starts(line, "CREATE QMGR") || starts(line, "ALTER QMGR")) {
        alter_manager(manager, line);
    } else if (starts(line, "FAIL")) {
        arm(&manager->fault, line);
    } else if (starts(line, "DISPLAY FAULTS")) {
        snprintf(answer, size, "%d", (int)manager->fault.times);
    } else if (starts(line, "DISPLAY VIOLATIONS")) {
        snprintf(answer, size, "%s", manager->violation);
        manager->violation[0] = 0;
    } else if (starts(line, "DISPLAY CONN")) {
        snprintf(answer, size, "%s", manager->last_connection);
    } else if (starts(line, "DISPLAY BUSY")) {
        snprintf(answer, size, "%lld %lld", (long long)(manager->last_commit - manager->first_get),
                 (long long)manager->commits);
        manager->first_get = manager->commits = 0;
    } else {
        is_understood = manage_object(manager, line, answer, size);
    }
    unlock(manager);
    return is_understood;
}
