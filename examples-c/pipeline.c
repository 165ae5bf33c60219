/*
 * The whole pipeline in one call: subscribers, priority queue, desk and audit copy, with one
 * verdict. Files stand in for the queues, and printing for MQPUT. A message that is backed out
 * comes again with a higher BackoutCount, until it leaves for the backout queue.
 */
#include "example.h"

#define BACKOUT_THRESHOLD 2 /* the queue's BOTHRESH */

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;

/* Stands in for MQPUT1 under syncpoint. Returns whether it succeeded. */
static bool mqput(const char *queue, const trommel_mqmd *md, const char *why)
{
    printf("  %-16s Report 0x%03X, Priority %2d  %s\n", queue, (unsigned)md->Report,
           (int)md->Priority, *why ? why : "-");
    return true;
}

/* Returns whether to commit. */
static bool handle(const char *queue, const trommel_mqmd *md, const void *buffer, size_t length)
{
    const trommel_outcome *outcome;
    trommel_error *error;
    if (md->BackoutCount >= BACKOUT_THRESHOLD)
        return mqput("PAYMENTS.BACKOUT", md, "poison");
    if (trommel_message_set_mq(message, md, buffer, length, &error)
        || trommel_message_set_queue(message, trommel_str(queue), &error)
        || trommel_engine_process(engine, message, scratch, &outcome, &error)) {
        report("  refused:", error);
        return false;
    }
    for (size_t i = 0; i < trommel_outcome_put_count(outcome); i++) {
        trommel_put put = TROMMEL_INIT(trommel_put);
        trommel_mqmd put_md = *md;
        MUST(trommel_outcome_put(outcome, i, message, &put, &put_md, &error));
        if (!mqput(put.queue.data, &put_md, put.name.data) && put.required)
            return false;
    }
    return true;
}

static void drain(const char *queue, const char *file)
{
    static char buffer[1 << 16];
    trommel_reader *reader;
    trommel_mqmd md;
    size_t length;
    MUST(trommel_reader_open(file, &reader, &error));
    trommel_mqmd_init(&md);
    while (trommel_reader_get(reader, &md, buffer, sizeof buffer, &length, NULL) == TROMMEL_OK) {
        printf("%s: %zu bytes, Report 0x%03X\n", queue, length, (unsigned)md.Report);
        while (!handle(queue, &md, buffer, length))
            printf("  back out, BackoutCount %d\n", (int)++md.BackoutCount); /* MQBACK, MQGET */
        puts("  commit"); /* MQCMIT */
    }
    trommel_reader_free(reader);
}

int main(void)
{
    MUST(trommel_engine_open(DATA "payments.toml", &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    drain("PAYMENTS.IN", DATA "payments.dmpmqmsg");
    drain("PAYMENTS.REPLY", DATA "replies.jsonl");
    drain("PAYMENTS.IN", DATA "bad-payments.jsonl");

    trommel_counters counters = TROMMEL_INIT(trommel_counters);
    MUST(trommel_engine_counters(engine, &counters, &error));
    printf("%zu calls, %zu refused, %zu copies, %zu skipped\n", (size_t)counters.messages,
           (size_t)counters.refused, (size_t)counters.copies, (size_t)counters.skips);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
