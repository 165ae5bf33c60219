/* The handler's loop. An example that includes this brings its own mqput. */
#ifndef HANDLE_H
#define HANDLE_H

#include "example.h"

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;
static const trommel_outcome *outcome;

/* Stands in for MQPUT1, with put->put_options | MQPMO_SYNCPOINT. Returns whether it succeeded. */
static bool mqput(trommel_put *put, trommel_mqmd *md);

static bool refused(trommel_error *error)
{
    report("  refused:", error);
    return false;
}

/* Returns whether to commit. */
static bool handle(const char *queue, trommel_mqmd *md, const void *buffer, size_t length)
{
    trommel_error *error;
    if (trommel_message_set_mq(message, md, buffer, length, &error)
        || trommel_message_set_queue(message, trommel_str(queue), &error)
        || trommel_engine_process(engine, message, scratch, &outcome, &error))
        return refused(error);
    for (size_t i = 0; i < trommel_outcome_put_count(outcome); i++) {
        trommel_put put = TROMMEL_INIT(trommel_put);
        if (trommel_outcome_put(outcome, i, message, &put, md, &error)
            || trommel_outcome_put_bytes(outcome, i, message, md, &put.buffer, &put.length, &error))
            return refused(error);
        if (!mqput(&put, md) && put.required)
            return false;
    }
    return true;
}

/* Stands in for MQCMIT or MQBACK, and says what became of the message. */
static inline void finish(bool commits)
{
    trommel_discarder by = TROMMEL_INIT(trommel_discarder);
    for (size_t i = 0; commits && i < trommel_outcome_error_count(outcome); i++)
        report("  skipped:", trommel_outcome_error(outcome, i));
    if (!commits) {
        puts("  back out");
    } else if (trommel_outcome_fate(outcome) == TROMMEL_FATE_DISCARDED) {
        MUST(trommel_outcome_discarded_by(outcome, &by, &error));
        printf("  commit: discarded by %s %s\n", by.kind.data, by.name.data);
    } else {
        puts("  commit: delivered");
    }
}

#endif
