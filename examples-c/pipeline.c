/*
 * A handler that moves bad messages aside. One that is backed out comes again with a higher
 * BackoutCount, until it leaves for the backout queue. Files stand in for the queues.
 */
#include "handle.h"

#define BACKOUT_THRESHOLD 2 /* the queue's BOTHRESH */

static bool mqput(trommel_put *put, trommel_mqmd *md)
{
    printf("  %-16s Report 0x%03X, Priority %2d  %s\n", put->queue.data, (unsigned)md->Report,
           (int)md->Priority, put->name.length ? put->name.data : "-");
    return true;
}

static void deliver(const char *queue, trommel_mqmd got, const void *buffer, size_t length)
{
    printf("%s: %zu bytes, Report 0x%03X\n", queue, length, (unsigned)got.Report);
    for (; got.BackoutCount < BACKOUT_THRESHOLD; got.BackoutCount++) {
        trommel_mqmd md = got; /* as MQGET would fill it in again */
        bool commits = handle(queue, &md, buffer, length);
        finish(commits);
        if (commits)
            return;
    }
    puts("  commit: moved to PAYMENTS.BACKOUT");
}

static void drain(const char *file)
{
    static char buffer[1 << 16];
    trommel_reader *reader;
    trommel_mqmd md;
    size_t length;
    MUST(trommel_reader_open(file, &reader, &error));
    trommel_mqmd_init(&md);
    while (trommel_reader_get(reader, &md, buffer, sizeof buffer, &length, NULL) == TROMMEL_OK)
        deliver(trommel_reader_queue(reader, NULL), md, buffer, length);
    trommel_reader_free(reader);
}

int main(void)
{
    MUST(trommel_engine_open(DATA "payments.toml", &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    drain(DATA "payments.dmpmqmsg");
    drain(DATA "replies.jsonl");
    drain(DATA "bad-payments.jsonl");

    trommel_counters counters = TROMMEL_INIT(trommel_counters);
    MUST(trommel_engine_counters(engine, &counters, &error));
    printf("%zu calls, %zu refused, %zu copies, %zu skipped\n", (size_t)counters.messages,
           (size_t)counters.refused, (size_t)counters.copies, (size_t)counters.skips);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
