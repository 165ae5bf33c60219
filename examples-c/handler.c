/*
 * A message handler in the shape of an MQGET loop. Files stand in for the queue:
 *
 *     handler [CONFIG FILE...]
 *
 * mq/handler.c is the same on a queue manager.
 */
#include "example.h"

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;

/* Stands in for MQPUT1, with put->put_options | MQPMO_SYNCPOINT. Returns whether it succeeded. */
static bool mqput(const trommel_put *put, const trommel_mqmd *md)
{
    printf("  put %zu bytes to %s for %s, Priority %d\n", put->length, put->queue.data,
           put->name.data, (int)md->Priority);
    return true;
}

/* Returns whether to commit. */
static bool handle(trommel_mqmd *md, const void *buffer, size_t length)
{
    const trommel_outcome *outcome;
    trommel_error *error;
    if (trommel_message_set_mq(message, md, buffer, length, &error)
        || trommel_engine_process(engine, message, scratch, &outcome, &error)) {
        report("  refused:", error);
        return false;
    }
    for (size_t i = 0; i < trommel_outcome_put_count(outcome); i++) {
        trommel_put put = TROMMEL_INIT(trommel_put);
        MUST(trommel_outcome_put(outcome, i, message, &put, md, &error));
        if (!mqput(&put, md) && put.required)
            return false;
    }
    for (size_t i = 0; i < trommel_outcome_error_count(outcome); i++)
        report("  skipped:", trommel_outcome_error(outcome, i));
    return true;
}

static void drain(const char *file)
{
    trommel_reader *queue;
    char *buffer = NULL;
    size_t capacity = 0, length;
    MUST(trommel_reader_open(file, &queue, &error));
    for (int count = 1;;) {
        trommel_mqmd md;
        trommel_error *error;
        trommel_mqmd_init(&md);
        trommel_status status = trommel_reader_get(queue, &md, buffer, capacity, &length, &error);
        if (status == TROMMEL_OK) {
            printf("%s, message %d: %zu bytes\n", file, count++, length);
            puts(handle(&md, buffer, length) ? "  commit" : "  back out"); /* MQCMIT, MQBACK */
        } else if (status == TROMMEL_BUFFER_TOO_SMALL) {
            capacity = length;
            if (!(buffer = realloc(buffer, capacity)))
                abort();
        } else if (status != TROMMEL_NO_MESSAGE) {
            printf("unreadable: %s\n", trommel_error_text(error));
            count++;
        }
        trommel_error_free(error);
        if (status == TROMMEL_NO_MESSAGE)
            break;
    }
    free(buffer);
    trommel_reader_free(queue);
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        fputs("usage: handler [CONFIG FILE...]\n", stderr);
        return 2;
    }
    MUST(trommel_engine_open(argc > 1 ? argv[1] : DATA "desks.toml", &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    for (int i = 2; i < argc; i++)
        drain(argv[i]);
    if (argc == 1) {
        drain(DATA "payments.dmpmqmsg");
        drain(DATA "bad-payments.jsonl");
    }

    trommel_counters counters = TROMMEL_INIT(trommel_counters);
    MUST(trommel_engine_counters(engine, &counters, &error));
    printf("%zu messages, %zu deliveries, %zu backed out\n", (size_t)counters.messages,
           (size_t)counters.matches, (size_t)counters.refused);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
