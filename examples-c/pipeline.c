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

/* MQPUT1 under syncpoint. Returns whether it succeeded. */
static bool put(const char *role, const char *queue, const trommel_mqmd *md)
{
    printf("  %-10s %-16s Report 0x%03X, Priority %d\n", role, queue, (unsigned)md->Report,
           (int)md->Priority);
    return true;
}

static bool deliver_to_subscribers(const trommel_outcome *outcome, trommel_mqmd md)
{
    for (size_t i = 0; i < trommel_outcome_subscriber_count(outcome); i++) {
        trommel_delivery delivery = TROMMEL_INIT(trommel_delivery);
        MUST(trommel_outcome_delivery(outcome, i, &delivery, &error));
        MUST(trommel_outcome_delivery_md(outcome, i, message, &md, &error));
        if (!put("subscriber", delivery.destination.data, &md)
            && trommel_outcome_settle(outcome, &delivery.id, 1, NULL) != TROMMEL_OK)
            return false;
    }
    return true;
}

static bool route(const trommel_outcome *outcome, trommel_mqmd md)
{
    trommel_placement placement = TROMMEL_INIT(trommel_placement);
    MUST(trommel_outcome_placement(outcome, &placement, &error));
    printf("  %-10s %-16s %s\n", "priority", placement.queue.data,
           placement.filter.length ? placement.filter.data : "(no filter)");
    for (size_t i = 0; i < trommel_outcome_queue_count(outcome); i++)
        if (!put("route", trommel_outcome_queue(outcome, i, NULL), &md))
            return false;
    if (placement.priority >= 0)
        md.Priority = placement.priority;
    return !placement.destination.length || put("fast lane", placement.destination.data, &md);
}

static bool make_copies(const trommel_outcome *outcome, trommel_mqmd md)
{
    for (size_t i = 0; i < trommel_outcome_replica_count(outcome); i++) {
        trommel_replica copy = TROMMEL_INIT(trommel_replica);
        MUST(trommel_outcome_replica(outcome, i, message, &copy, &md, &error));
        /* MQPUT1 also takes copy.put_options | MQPMO_SYNCPOINT, copy.length and copy.buffer. */
        if (!put("copy", copy.queue.data, &md) && copy.must_duplicate)
            return false;
    }
    return true;
}

/* Returns whether to commit. */
static bool handle(const char *queue, const trommel_mqmd *md, const void *buffer, size_t length)
{
    const trommel_outcome *outcome;
    trommel_error *error;
    if (md->BackoutCount >= BACKOUT_THRESHOLD)
        return put("poison", "PAYMENTS.BACKOUT", md);
    if (trommel_message_set_mq(message, md, buffer, length, &error)
        || trommel_message_set_queue(message, trommel_str(queue), &error)
        || trommel_engine_process(engine, message, scratch, &outcome, &error)) {
        report("  refused:", error);
        return false;
    }
    return deliver_to_subscribers(outcome, *md) && route(outcome, *md) && make_copies(outcome, *md);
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
